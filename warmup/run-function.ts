import { Attempt, MAX_BREAKS } from './attempt.js';
import { nextTask } from './util/scheduler.js';
import type { Session } from './session.js';
import { isTensor } from './tfjs/engine.js';

/** How many promise steps after one of its reads the running code still counts as the function. */
const OWN_MICROTASKS = 2000;

/** Runs a function through the queue, whole, and gives its value. */
export async function runFunction<T>(
  session: Session,
  run: () => T | PromiseLike<T>,
  repeatable = false,
): Promise<T> {
  const { journal } = session;
  session.recording = journal;
  session.onAdvance = () => {
    const { backlog } = session.device;
    const done = Math.max(0, journal.programs.size - backlog);
    // How much more a function will ask for is unknown.
    session.progress('compile', done, done + backlog, done / (done + 8));
  };
  const value = await (repeatable ? runRepeatedly(session, run) : session.race(run()));

  // The caller will read what the function gave, and reading needs a program too.
  const parts = isPlain(value) ? Object.values(value) : [value];
  const tensors = parts.filter(isTensor).filter((tensor) => !tensor.isDisposed);
  await session.race(Promise.all(tensors.map((tensor) => tensor.data())));
  await session.drained();
  return value;
}

const isPlain = (value: unknown): value is object =>
  Array.isArray(value) || (value as object | undefined)?.constructor === Object;

async function runRepeatedly<T>(session: Session, run: () => T | PromiseLike<T>): Promise<T> {
  const interruptions = new Set<unknown>();
  const silence = (event: PromiseRejectionEvent): void => {
    if (!interruptions.has(event.reason)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  // Some libraries drop the rejection, and their own promise then never settles.
  globalThis.addEventListener?.('unhandledrejection', silence, true);
  try {
    for (let breaks = 0; ; breaks++) {
      // In a task of its own, the promise steps that follow the call are the function's alone.
      await session.race(nextTask());
      const attempt = new Attempt(breaks < MAX_BREAKS);
      interruptions.add(attempt.interruption);
      session.journal.ops.clear();
      const outcome = tryOnce(session, attempt, run);
      await session.race(outcome.catch(() => {}));
      if (!attempt.wait) return await outcome;
      await nextTask();
      attempt.discard();
      await session.race(attempt.wait);
      await session.drained();
    }
  } finally {
    session.onRead = undefined;
    setTimeout(() => globalThis.removeEventListener?.('unhandledrejection', silence, true), 100);
  }
}

/**
 * Settles when the function does or is broken off. Only the function's own code may be broken off,
 * and JavaScript cannot say whose code is running. But no other task can run while promise steps
 * are pending, so the steps just after the call, or after one of its reads, are the function's.
 */
function tryOnce<T>(session: Session, attempt: Attempt, run: () => T | PromiseLike<T>): Promise<T> {
  let stepsLeft = 0;
  async function claim(): Promise<void> {
    const claimed = stepsLeft > 0;
    stepsLeft = OWN_MICROTASKS;
    if (claimed) return;
    session.attempt = attempt;
    while (--stepsLeft) await undefined;
    session.attempt = undefined;
  }
  session.onRead = (read) =>
    session.attempt === attempt ? read.finally(() => void (attempt.wait ?? claim())) : read;

  return new Promise((resolve, reject) => {
    attempt.onBreak = () => reject(attempt.interruption);
    void claim();
    Promise.resolve(run()).then(resolve, reject);
  });
}
