import type { Op } from '../cache/manifest.js';
import type { Warning } from '../warmup/error.js';
import type { FlagChanges } from '../warmup/run/flags.js';
import { Session, type SessionOptions } from '../warmup/session/session.js';
import type { Timings } from '../warmup/session/stopwatch.js';
import type { ProgramCounts } from '../warmup/session/tally.js';
import type { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { runtimeInfo, type RuntimeInfo } from '../warmup/tfjs/runtime.js';
import type { ManifestUse } from './records/shipped.js';

export type CacheStatus = 'hit' | 'miss' | 'stale' | 'off' | 'unavailable';

export interface Report<T = undefined> extends RuntimeInfo {
  /** What the promise or the function gave. */
  value: T;
  /** The name of the backend that was warmed. */
  backend: string;
  programs: ProgramCounts;
  /** How well the shipped manifest fitted the target. Absent without one, and for `prewarm`. */
  manifest?: ManifestUse;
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

interface Outcome<T> extends Pick<Report<T>, 'value' | 'flags' | 'cache' | 'key' | 'manifest'> {
  /** For a call that had nothing to attach its session for. */
  backend?: PinnedBackend;
}

/** Runs `work` in a session, which is closed however it ends, and reports on it. */
export async function reporting<T>(
  options: SessionOptions,
  work: (session: Session) => Promise<Outcome<T>>,
): Promise<Report<T>> {
  const session = new Session(options);
  let outcome: Outcome<T>;
  let timings: Timings;
  try {
    outcome = await session.stopwatch.time('total', () => work(session));
  } finally {
    timings = session.stopwatch.stop();
    await session.close();
  }

  const { recorder, tally, warnings } = session;
  const backend = session.backend ?? outcome.backend;
  const programs = tally.count(recorder.journal);
  session.progress('done', programs.total, programs.total);
  return {
    ...outcome,
    backend: backend?.name ?? 'none',
    programs,
    ops: recorder.journal.ops,
    timings,
    warnings: warnings.list,
    ...(backend && runtimeInfo(backend)),
  };
}
