// Warms a target that is a function. Unlike a model, a function cannot be run a step at a time.
import type { Owner } from '../owner/owner.js';
import type { Session } from '../session/session.js';
import { isKnownEngine, isTensor } from '../tfjs/engine.js';
import { interceptKernels } from '../tfjs/intercept.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import { runRepeatedly } from './repeatable.js';

/**
 * The functions that have been warmed on this backend. They are kept by identity, since two
 * functions with the same source may run different models.
 */
export const warmedFunctions = (owner: Owner): WeakSet<object> =>
  owner.slot(warmedFunctions, () => new WeakSet());

/**
 * Runs a function in full, records its ops, and returns its value. A `repeatable` function may be
 * interrupted and run again.
 */
export async function runFunction<T>(
  session: Session,
  run: () => T | PromiseLike<T>,
  repeatable = false,
): Promise<T> {
  const { lifetime, recorder } = session;
  const showProgress = (): void => {
    const { backlog } = session.device;
    const done = Math.max(0, recorder.recording.sources.length - backlog);
    // The number of programs to come is unknown, so the fraction approaches 1 without reaching it.
    // The 8 only shapes that curve, which is at one half after eight programs.
    session.progress('compile', done, done + backlog, done / (done + 8));
  };
  lifetime.atEnd(session.pacer.onAdvance(showProgress));
  showProgress();

  const seesOps = isKnownEngine(session.backend.engine);
  const value = await (repeatable && seesOps
    ? runRepeatedly(session, run)
    : recorder.until(recorder.recording, () => lifetime.race(run())));
  await recorder.until(recorder.recording, () => lifetime.race(readTensorsIn(value)));
  if (seesOps && recorder.recording.isEmpty) {
    const advice = 'Run an inference in it, or pass the TF.js that it uses as `tf`.';
    session.warnings.add('NOTHING_CAPTURED', `The function ran no op that we could see. ${advice}`);
  }
  return value;
}

/**
 * Reads the tensors that the function returned. The app will read them, and a read needs a program
 * too.
 */
function readTensorsIn(value: unknown): Promise<unknown> {
  const isPlain = Array.isArray(value) || (value as object | undefined)?.constructor === Object;
  const tensors = (isPlain ? Object.values(value!) : [value]).filter(isTensor);
  return Promise.all(tensors.filter((x) => !x.isDisposed).map((x) => x.data()));
}

/**
 * Runs `work`, and calls `onSwitch` if the app's code sets another backend meanwhile. `onSwitch`
 * must attach the session to the new backend.
 */
export async function followingBackend<T>(
  session: Session,
  onSwitch: (backend: PinnedBackend) => void,
  work: () => Promise<T>,
): Promise<T> {
  const follow = (): void => {
    const next = session.backend.successor();
    if (next) onSwitch(next);
  };
  const unhook = interceptKernels(session.backend.engine, 'follow', (_, run) => {
    follow();
    return run();
  });
  try {
    const value = await work();
    follow();
    return value;
  } finally {
    unhook();
  }
}
