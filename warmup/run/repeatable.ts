import { Recording } from '../session/recording.js';
import { Interruption, retry, type Attempt } from '../session/retry.js';
import type { Session } from '../session/session.js';
import { onNewTensor } from '../tfjs/engine.js';
import { interceptReads } from '../tfjs/intercept.js';
import { undoAll } from '../util/hook.js';
import { nextTask } from '../util/scheduler.js';

/**
 * For how many microtasks after the call, or after one of its reads, the running code counts as the
 * function's. The bound has room for long chains of `await`, and is still cheap to count through.
 */
const OWN_MICROTASKS = 2000;
/**
 * A browser reports an unhandled rejection a few tasks late, so our listener stays this much
 * longer, with room to spare.
 */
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
    // The call gets a task of its own, so that the microtasks after it belong to the function
    // alone.
    await lifetime.race(nextTask());
    const recording = new Recording(recorder.recording);
    const value = await recorder.until(recording, () => interruptibly(session, attempt, run));
    if (!attempt.resumesAfter) recording.commit();
    return value;
  };
  // Some libraries leave the rejection from an interruption unhandled. It is no error of the app's,
  // so it is kept from the console and from the app's listeners.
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
 * Calls the function, and settles when the function does or is interrupted. Only the function's own
 * code may be interrupted, and JavaScript cannot say whose code is running. But no other task can
 * run while microtasks are pending, so the microtasks just after the call, or after one of its
 * reads, are taken for the function's.
 */
async function interruptibly<T>(
  { backend, interrupter, lifetime }: Session,
  attempt: Attempt,
  run: () => T | PromiseLike<T>,
): Promise<T> {
  const { engine } = backend;
  const isRunning = (): boolean => interrupter.attempt === attempt;
  let stepsLeft = 0;

  /**
   * Allows interruptions for the next `OWN_MICROTASKS` microtasks, or extends the period if it has
   * begun.
   */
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
