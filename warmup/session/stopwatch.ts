import { now, watchFreezes } from '../util/scheduler.js';

/**
 * How long a call's phases took, in milliseconds. A replay overlaps the other phases, so they need
 * not add up to the total.
 */
export interface Timings {
  loadMs: number;
  replayMs: number;
  compileMs: number;
  totalMs: number;
  /** The longest time for which the main thread ran no timer, whoever held it. */
  longestFreezeMs: number;
}

/** Times a call's phases, for the report and as User Timing entries. */
export class Stopwatch {
  readonly #spent = { loadMs: 0, replayMs: 0, compileMs: 0, totalMs: 0 };
  readonly #stopWatching = watchFreezes();

  async time<T>(
    phase: 'load' | 'replay' | 'compile' | 'total',
    work: () => Promise<T>,
  ): Promise<T> {
    const start = now();
    try {
      return await work();
    } finally {
      this.#spent[`${phase}Ms`] += now() - start;
      performance.measure?.(`tfjs-warmup:${phase}`, { start });
    }
  }

  stop(): Timings {
    return { ...this.#spent, longestFreezeMs: this.#stopWatching() };
  }
}
