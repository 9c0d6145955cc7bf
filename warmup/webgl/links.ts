import { CACHE_HIT_MS } from '../build/tiering.js';
import { clockNow, deadline } from '../util/clock.js';
import type { ProgramCache } from './program-cache.js';
import type { Program } from './program.js';

/**
 * How long a driver may report a link as running before we ask for the result anyway, which may block. A bound
 * chosen with room to spare.
 */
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

  /** Records how long a link kept the driver from other work. */
  spent(source: string, ms: number): void {
    const program = this.#programs.find(source);
    if (program) this.#lastedAtLeast(program, ms);
  }

  /** Whether a text's link has started, and asking for its result after a fence should not block. */
  hasEnded(source: string): boolean {
    const program = this.#programs.find(source);
    return !!program && this.#mayFinish(program);
  }

  /** Whether a text's link is still running, well past the time of a cache hit. */
  isMiss(source: string): boolean {
    const program = this.#programs.find(source);
    return !!program && !this.#mayFinish(program) && this.#times.get(program)! > 2 * CACHE_HIT_MS;
  }

  /**
   * Collects the results of the links that have ended. This blocks on every earlier command, so call it after a
   * fence.
   */
  finish(): void {
    for (const [program, { isOverdue }] of this.#running) {
      if (!this.#mayFinish(program)) continue;
      this.#running.delete(program);
      if (program.isSettled) continue;
      program.finishLink();
      // The link has certainly ended now. If the driver still reports it as running, we stop trusting such
      // reports.
      if (isOverdue()) this.#tellsWhenDone &&= program.mayFinishLink();
    }
  }

  /** Returns how long a text's link took, and forgets that time so that it is counted only once. */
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
