// Runs a call in a session, and turns what the session recorded into the report that the app gets.

import type { Op } from '../warmup/manifest.js';
import { WarmupError, type Warning } from '../warmup/error.js';
import type { FlagChanges } from '../warmup/run/flags.js';
import { holdsModels } from '../warmup/run/targets.js';
import { Session, type SessionOptions } from '../warmup/session/session.js';
import type { Timings } from '../warmup/session/stopwatch.js';
import type { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { runtimeInfo, type RuntimeInfo } from '../warmup/tfjs/runtime.js';
import { lazyPromise } from '../warmup/util/lazy-promise.js';
import type { CacheStatus } from '../cache/record.js';
import type { ManifestUse } from '../cache/shipped.js';

export interface ProgramCounts {
  /** The programs that the call needed, or replayed and waited for. */
  total: number;
  /** How many of the programs were compiled during the call. */
  compiled: number;
  /** How many of the programs had been compiled before the call. */
  reused: number;
}

export interface Report<T = undefined> extends RuntimeInfo {
  /** What the promise or the function gave. */
  value: T;
  /** The name of the backend that was warmed. */
  backend: string;
  programs: ProgramCounts;
  /**
   * Awaiting this promise, or calling its `then`, asks for the target's specialised programs at
   * once, whether or not they would repay their cost. It resolves to their number once no more can
   * be built. It never rejects, and is left out of JSON.
   */
  specialised: Promise<number>;
  /** How well the shipped manifest fitted the target. Absent without one, and for `prewarm`. */
  manifest?: ManifestUse;
  /** Each kernel that ran, at each of its shapes, in order of first use. */
  ops: Op[];
  /** The TF.js flags that this call set, and why. */
  flags: FlagChanges;
  timings: Timings;
  /** What the store had for this key. */
  cache: CacheStatus;
  /** The name under which the record is stored, if storage was used. */
  key?: string;
  warnings: Warning[];
}

interface Outcome<T> extends Pick<Report<T>, 'value' | 'flags' | 'cache' | 'key' | 'manifest'> {
  /** Builds the specialised programs. It is called only if the app uses the report's promise. */
  specialise?(): Promise<number> | undefined;
  /**
   * The backend to report if the session never attached to one, as when there was nothing to
   * replay.
   */
  backend?: PinnedBackend;
}

/** Runs `work` in a session, which is closed however it ends, and reports on it. */
export function reporting<T>(
  options: SessionOptions,
  work: (session: Session) => Promise<Outcome<T>>,
): Promise<Report<T>> {
  const session = new Session(options);
  return session.epoch.track(runSession(session, work));
}

async function runSession<T>(
  session: Session,
  work: (session: Session) => Promise<Outcome<T>>,
): Promise<Report<T>> {
  const { recorder, stopwatch, warnings } = session;
  const [result] = await Promise.allSettled([stopwatch.time('total', () => work(session))]);
  const timings = stopwatch.stop();
  await session.close();
  if (result.status === 'rejected') {
    const { reason } = result;
    throw reason instanceof WarmupError
      ? Object.assign(reason, { phase: session.phase, timings })
      : reason;
  }

  const { specialise, ...outcome } = result.value;
  const specialised = lazyPromise(() => specialise?.() ?? 0);
  const backend = session.isAttached ? session.backend : outcome.backend;
  const sources = [...new Set([...recorder.recording.sources, ...session.replayed])];
  const total = sources.length;
  const compiled = sources.filter((source) => session.compiled.has(source)).length;
  session.progress('done', total, total);
  const report = {
    ...outcome,
    backend: backend?.name ?? 'none',
    programs: { total, compiled, reused: total - compiled },
    ops: recorder.recording.ops,
    timings,
    warnings: warnings.list,
    ...(backend && runtimeInfo(backend)),
  };
  // These two properties cannot be cloned. They are not enumerable, so that a worker can still pass
  // the report to `postMessage`.
  const unlisted = { toJSON: { value: toJSON }, specialised: { value: specialised } };
  return Object.defineProperties(report, unlisted) as Report<T>;
}

/** A report as JSON leaves out a value that is a model, or that has no JSON. */
function toJSON(this: Report<unknown>): object {
  const { value, ...rest } = this;
  try {
    return holdsModels(value) ? rest : { value: JSON.parse(JSON.stringify(value)), ...rest };
  } catch {
    return rest;
  }
}
