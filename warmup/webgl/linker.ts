import { deadline } from '../../cache/clock.js';
import type { Variant } from './draw.js';
import type { ProgramCache } from './program-cache.js';
import type { Program } from './program.js';

/** How long a link may claim to be running before we ask for its result all the same. */
const PATIENCE_MS = 10_000;

/** Links programs ahead of their draws, side by side where the driver can. */
export class Linker {
  readonly #cache: ProgramCache;
  /** For each, whether it is overdue. */
  readonly #linking = new Map<Program, () => boolean>();
  #isParallel: boolean;

  constructor(cache: ProgramCache) {
    this.#cache = cache;
    this.#isParallel = cache.linksInParallel;
  }

  /** Whether links run on threads of their own, and say when they are done. */
  get isParallel(): boolean {
    return this.#isParallel;
  }

  /** Whether a draw could run without waiting for a link. */
  isLinked(variant: Variant): boolean {
    return !!this.#cache.find(variant.source)?.isSettled;
  }

  /** Starts the first `most` of these links that are not running yet, and gives how many that was. */
  start(variants: Variant[], most = Infinity): number {
    let started = 0;
    for (const { source } of variants) {
      if (started >= most) break;
      const program = this.#cache.startLink(source);
      if (program.isSettled || this.#linking.has(program)) continue;
      this.#linking.set(program, deadline(PATIENCE_MS));
      started++;
    }
    return started;
  }

  /**
   * Asks about the links that the driver has finished. Such a query waits for every earlier command,
   * so it belongs behind a fence.
   */
  collect(): void {
    for (const [program, isOverdue] of this.#linking) {
      const isRunning = this.#isParallel && !program.isSettled && !program.mayFinishLink();
      if (isRunning && !isOverdue()) continue;
      program.finishLink();
      this.#linking.delete(program);
      // The link has its result by now, so a driver that still denies that will never tell.
      if (isRunning) this.#isParallel = program.mayFinishLink();
    }
  }

  forget(): void {
    this.#linking.clear();
  }
}
