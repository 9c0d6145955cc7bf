import { sleep } from './spy.js';

const PATIENCE_MS = 40_000;

/** Resolves after `count` turns of the event loop, in each of which pending timers get to run. */
export async function turns(count = 1) {
  for (let turn = 0; turn < count; turn++) await sleep(1);
}

/** Polls until `condition` holds. It gives up in the end, so that a failed spec leaves no loop. */
export async function until(condition) {
  const deadline = performance.now() + PATIENCE_MS;
  while (!condition()) {
    if (performance.now() > deadline) throw new Error(`This never came true: ${condition}`);
    await turns();
  }
}

/** Moves the clock of the library's deadlines, which otherwise stands still. */
export const passTime = (ms) => globalThis[Symbol.for('tfjs-warmup.clock')].pass(ms);

/** Gives what `work` gives, and lets `ms` pass on that clock at each turn until then. */
export async function whileTimePasses(work, ms = 1000) {
  let isOver = false;
  const result = work.finally(() => (isOver = true));
  result.catch(() => {});
  await until(() => isOver || void passTime(ms));
  return result;
}

/** Gives a function that moves `performance.now` forward, until the spec ends. */
export function skippableClock() {
  let skipped = 0;
  const realNow = performance.now.bind(performance);
  spyOn(performance, 'now').and.callFake(() => realNow() + skipped);
  return (ms) => void (skipped += ms);
}

/** Holds back the timers that are set for exactly `ms` from now on. The result fires them. */
export function holdTimers(ms) {
  const { setTimeout } = globalThis;
  const held = [];
  spyOn(globalThis, 'setTimeout').and.callFake((callback, delay, ...args) =>
    delay === ms ? void held.push(callback) : setTimeout(callback, delay, ...args),
  );
  return () => held.splice(0).forEach((callback) => callback());
}

/** Gives an `onProgress` for a warm-up, and a promise that resolves when it reaches `phase`. */
export function watchPhase(phase) {
  const { promise: reached, resolve } = Promise.withResolvers();
  return { reached, onProgress: (progress) => progress.phase === phase && resolve() };
}
