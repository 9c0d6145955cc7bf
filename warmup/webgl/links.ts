import { CACHE_HIT_MS } from '../build/tiering.js';
import { clockNow, deadline } from '../util/clock.js';
import type { ProgramCache } from './program-cache.js';
import type { Program } from './program.js';

/** How long a link may claim to be running before we ask for its result all the same. No sound one takes this long. */
const PATIENCE_MS = 10_000;

interface RunningLink {
  startedAt: number;
  isOverdue(): boolean;
}

/** The links that the compiler has started, and how long each took. */
export class Links {
  readonly #programs: ProgramCache;
  readonly #running = new Map<Program, RunningLink>();
  readonly #times = new WeakMap<Program, number>();
  /** Whether the driver says when a link has ended. Otherwise a fence behind the link is the only sign. */
  #tellsWhenDone: boolean;

  constructor(programs: ProgramCache) {
    this.#programs = programs;
    this.#tellsWhenDone = programs.linksInParallel;
  }

  get running(): number {
    return [...this.#running.keys()].filter((program) => !this.#mayFinish(program)).length;
  }

  start(source: string): void {
    const link = { startedAt: clockNow(), isOverdue: deadline(PATIENCE_MS) };
    this.#running.set(this.#programs.startLink(source), link);
  }

  /** Notes for how long a link kept the driver from other work. */
  spent(source: string, ms: number): void {
    const program = this.#programs.find(source);
    if (program) this.#lastedAtLeast(program, ms);
  }

  /** Whether a text's link has started, and its result can be had behind a fence. */
  hasEnded(source: string): boolean {
    const program = this.#programs.find(source);
    return !!program && this.#mayFinish(program);
  }

  /** Whether a text's link is still running, well past the time of a cache hit. */
  isMiss(source: string): boolean {
    const program = this.#programs.find(source);
    return !!program && !this.#mayFinish(program) && this.#times.get(program)! > 2 * CACHE_HIT_MS;
  }

  /** Gets the results of the links that have ended. That waits for every earlier command. */
  finish(): void {
    for (const [program, { isOverdue }] of this.#running) {
      if (!this.#mayFinish(program)) continue;
      this.#running.delete(program);
      if (program.isSettled) continue;
      program.finishLink();
      // The link has its result by now, so a driver that still denies that will never tell.
      if (isOverdue()) this.#tellsWhenDone &&= program.mayFinishLink();
    }
  }

  /** Gives the time of a text's link, once. */
  takeTime(source: string): number | undefined {
    const program = this.#programs.find(source)!;
    const ms = this.#times.get(program);
    this.#times.delete(program);
    return ms;
  }

  #mayFinish(program: Program): boolean {
    const link = this.#running.get(program);
    if (!link || !this.#tellsWhenDone || program.isSettled) return true;
    if (program.mayFinishLink()) return true;
    this.#lastedAtLeast(program, clockNow() - link.startedAt);
    return link.isOverdue();
  }

  #lastedAtLeast(program: Program, ms: number): void {
    this.#times.set(program, Math.max(ms, this.#times.get(program) ?? 0));
  }
}
