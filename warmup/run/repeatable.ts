import { Recording } from '../session/recording.js';
import { Interruption, retry, type Attempt } from '../session/retry.js';
import type { Session } from '../session/session.js';
import { onNewTensor } from '../tfjs/engine.js';
import { interceptReads } from '../tfjs/intercept.js';
import { undoAll } from '../util/hook.js';
import { nextTask } from '../util/scheduler.js';

/** How many promise steps after one of its reads the running code still counts as the function. */
const OWN_MICROTASKS = 2000;
/** A browser reports a dropped rejection a few tasks after it happens. */
const REJECTION_DELAY_MS = 100;

/** Runs a function, interrupts it wherever it would wait for the compiler, and runs it again. */
export async function runRepeatedly<T>(
  session: Session,
  run: () => T | PromiseLike<T>,
): Promise<T> {
  const { lifetime, recorder } = session;
  session.interrupter.isRepeating = true;
  const tryOnce = async (attempt: Attempt): Promise<T> => {
    if (attempt.index) await session.drained();
    // In a task of its own, the promise steps that follow the call are the function's alone.
    await lifetime.race(nextTask());
    const recording = new Recording(recorder.recording);
    const value = await recorder.until(recording, () => interruptibly(session, attempt, run));
    if (!attempt.resumesAfter) recording.commit();
    return value;
  };
  // Some libraries drop the rejection, and their own promise then never settles.
  const silence = (event: PromiseRejectionEvent): void => {
    if (!(event.reason instanceof Interruption)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  globalThis.addEventListener?.('unhandledrejection', silence, true);
  try {
    return await retry(lifetime, tryOnce, nextTask);
  } finally {
    const stop = (): void => globalThis.removeEventListener?.('unhandledrejection', silence, true);
    setTimeout(stop, REJECTION_DELAY_MS);
  }
}

/**
 * Settles when the function does or is interrupted. Only the function's own code may be interrupted,
 * and JavaScript cannot say whose code is running. But no other task can run while promise steps
 * are pending, so the steps just after the call, or after one of its reads, are the function's.
 */
async function interruptibly<T>(
  { backend, interrupter, lifetime }: Session,
  attempt: Attempt,
  run: () => T | PromiseLike<T>,
): Promise<T> {
  const { engine } = backend;
  const isRunning = (): boolean => interrupter.attempt === attempt;
  let stepsLeft = 0;

  async function claimSteps(): Promise<void> {
    const isClaimed = stepsLeft > 0;
    stepsLeft = OWN_MICROTASKS;
    if (isClaimed) return;
    const hooks = [
      interrupter.allow(attempt, 'compiling'),
      onNewTensor(engine, (tensor) => isRunning() && attempt.own(tensor)),
      interceptReads(engine, 'repeat', {
        read: (original, dataId) => {
          const read = original(dataId);
          return isRunning()
            ? read.finally(() => void (attempt.resumesAfter ?? claimSteps()))
            : read;
        },
      }),
    ];
    while (--stepsLeft) await undefined;
    undoAll(hooks);
  }

  return lifetime.race(
    new Promise<T>((resolve, reject) => {
      attempt.onInterruption(reject);
      void claimSteps();
      Promise.resolve(run()).then(resolve, reject);
    }),
  );
}
