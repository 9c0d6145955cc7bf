import type { Op } from '../cache/manifest.js';
import type { Warning } from '../warmup/error.js';
import type { FlagChanges } from '../warmup/flags.js';
import type { Phase } from '../warmup/progress.js';
import { now, watchFreezes } from '../warmup/util/scheduler.js';
import { Session, type SessionOptions } from '../warmup/session.js';
import { runtimeInfo, type RuntimeInfo } from '../warmup/tfjs/runtime.js';

export type CacheStatus = 'hit' | 'miss' | 'stale' | 'off' | 'unavailable';

/** In milliseconds. Replaying runs beside the other phases, so they need not add up. */
export interface Timings {
  loadMs: number;
  replayMs: number;
  compileMs: number;
  totalMs: number;
  /** The longest time for which the main thread ran no timer, whoever held it. */
  longestFreezeMs: number;
}

export interface Report<T = undefined> extends RuntimeInfo {
  /** What the promise or the function gave. */
  value: T;
  /** The name of the backend that was warmed. */
  backend: string;
  /** Of the programs needed or replayed, how many this call compiled and how many were there. */
  programs: { total: number; compiled: number; reused: number };
  /** Each kernel that ran, at each of its shapes, in order of first use. */
  ops: Op[];
  /** The TF.js flags that this call set, and why. */
  flags: FlagChanges;
  timings: Timings;
  /** What the store had for this key. */
  cache: CacheStatus;
  /** The name in the store, if storage was used. */
  key?: string;
  warnings: Warning[];
}

/** Times a phase, for the report and as a User Timing entry. */
export type Timed = <T>(
  phase: Exclude<Phase, 'done'> | 'total',
  work: () => Promise<T>,
) => Promise<T>;

type Outcome<T> = Pick<Report<T>, 'value' | 'flags' | 'cache' | 'key'>;

/** Runs `work` in a session, which is closed however it ends, and reports on it. */
export async function reporting<T>(
  options: SessionOptions,
  work: (session: Session, timed: Timed) => Promise<Outcome<T>>,
): Promise<Report<T>> {
  const timings = { loadMs: 0, replayMs: 0, compileMs: 0, totalMs: 0, longestFreezeMs: 0 };
  const timed: Timed = async (phase, run) => {
    const start = now();
    try {
      return await run();
    } finally {
      timings[`${phase}Ms`] += now() - start;
      performance.measure?.(`tfjs-warmup:${phase}`, { start });
    }
  };
  const session = new Session(options);
  const stopWatching = watchFreezes();
  let outcome: Outcome<T>;
  try {
    session.check();
    outcome = await timed('total', () => work(session, timed));
  } finally {
    timings.longestFreezeMs = stopWatching();
    await session.close();
  }

  const { engine, journal, warnings } = session;
  const sources = new Set([...journal.programs.keys(), ...journal.replayed, ...journal.compiled]);
  const total = sources.size;
  const compiled = journal.compiled.size;
  session.progress('done', total, total);
  return {
    ...outcome,
    backend: engine?.backendName ?? 'none',
    programs: { total, compiled, reused: total - compiled },
    ops: [...journal.ops.values()],
    timings,
    warnings,
    ...(engine && runtimeInfo(engine)),
  };
}
