import type { Owner } from '../owner/owner.js';
import type { Session } from '../session/session.js';
import { isKnownEngine, isTensor } from '../tfjs/engine.js';
import { interceptKernels } from '../tfjs/intercept.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import { runRepeatedly } from './repeatable.js';

/** Two functions of one text may run different models, so this goes by the function itself. */
export const warmedFunctions = (owner: Owner): WeakSet<object> =>
  owner.slot(warmedFunctions, () => new WeakSet());

/** Runs a function through the queue, whole, and gives its value. */
export async function runFunction<T>(
  session: Session,
  run: () => T | PromiseLike<T>,
  repeatable = false,
): Promise<T> {
  const { lifetime, recorder } = session;
  const showProgress = (): void => {
    const { backlog } = session.device;
    const done = Math.max(0, recorder.recording.sources.length - backlog);
    // How much more a function will ask for is unknown.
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

/** The caller will read what the function gave, and reading needs a program too. */
function readTensorsIn(value: unknown): Promise<unknown> {
  const isPlain = Array.isArray(value) || (value as object | undefined)?.constructor === Object;
  const tensors = (isPlain ? Object.values(value!) : [value]).filter(isTensor);
  return Promise.all(tensors.filter((x) => !x.isDisposed).map((x) => x.data()));
}

/** The app's code may set another backend at any time. `onSwitch` must attach the session to it. */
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
