import assert from 'node:assert/strict';
import { afterEach, beforeEach, test } from 'node:test';
import { nextTask, pause, SLICE_MS, watchFreezes, Yielder } from '../../warmup/util/scheduler.ts';

let yielder;
beforeEach(() => (yielder = new Yielder()));
const giveWay = (eager) => yielder.giveWay(eager);

afterEach(() => {
  delete globalThis.document;
  delete globalThis.requestIdleCallback;
});

/** Gives the list of the idle callbacks that are asked for. None fires by itself. */
function fakeIdleCallbacks() {
  const callbacks = [];
  globalThis.requestIdleCallback = (callback) => callbacks.push(callback);
  return callbacks;
}

test('the next task comes after every microtask', async () => {
  let hasCome = false;
  const waiting = nextTask().then(() => (hasCome = true));
  for (let turn = 0; turn < 100; turn++) await null;
  assert.equal(hasCome, false);
  await waiting;
});

test('an eager caller, and a hidden tab, wait for no idle time', async () => {
  const callbacks = fakeIdleCallbacks();
  await giveWay(true);
  globalThis.document = { hidden: true };
  await giveWay(false);
  assert.equal(callbacks.length, 0);
});

/** Hides the tab, on a clock that only timers move. Gives the number of timers that have fired. */
function hideTab(t, timerDelay) {
  globalThis.document = { hidden: true };
  const { setTimeout } = globalThis;
  let fired = 0;
  t.mock.method(performance, 'now', () => 1000 * fired);
  // Node's next task is a timer of no delay. Any other stands for a throttled one.
  t.mock.method(globalThis, 'setTimeout', (callback, ms) =>
    ms ? setTimeout(() => callback(fired++), timerDelay) : setTimeout(callback),
  );
  return () => fired;
}

test('a hidden tab naps between polls, and waits for no timer', async (t) => {
  const timers = hideTab(t, 60_000);
  const naps = t.mock.method(Atomics, 'waitAsync');
  await pause(1000);
  await pause(0);
  assert.deepEqual([naps.mock.callCount(), timers()], [2, 0]);
});

for (const [how, waitAsync] of [
  ['missing', () => assert.fail('There is no such function.')],
  ['throttled', () => ({ value: new Promise(() => {}) })],
]) {
  test(`where naps are ${how}, it polls by messages only at the start of a wait`, async (t) => {
    const timers = hideTab(t, 1);
    t.mock.method(Atomics, 'waitAsync', waitAsync);
    const counts = [];
    for (const waitedMs of [1000, 0, 10, 1000]) {
      await pause(waitedMs);
      counts.push(timers());
    }
    assert.deepEqual(counts, [1, 1, 1, 2]);
  });
}

test('in a browser, a message wakes each waiter, and a later one needs no new channel', async (t) => {
  const channels = [];
  const { MessageChannel: Channel, process } = globalThis;
  t.after(() => channels.forEach(({ port1 }) => port1.close()));
  t.mock.method(globalThis, 'MessageChannel', function () {
    channels.push(new Channel());
    return channels.at(-1);
  });
  const order = [];
  globalThis.process = undefined;
  const waits = [0, 1, 2].map((index) => nextTask().then(() => order.push(index)));
  globalThis.process = process;
  await Promise.all(waits);
  globalThis.process = undefined;
  const later = nextTask();
  globalThis.process = process;
  await later;
  assert.deepEqual([order.sort(), channels.length], [[0, 1, 2], 3]);
});

/** Runs `giveWay` on a page where each poll takes `pollMs`. Gives whether it waited for its limit. */
async function waitsToTheLimit(t, pollMs) {
  const { setTimeout } = globalThis;
  let [polls, limitCame] = [0, false];
  t.mock.method(performance, 'now', () => 1e6 + polls * pollMs);
  t.mock.method(globalThis, 'setTimeout', (callback, ms, value) => {
    if (ms <= 1) return setTimeout(() => callback((polls += ms)));
    // The limit comes after five polls, however slowly they run here.
    const timer = setInterval(() => {
      if (polls < 5) return;
      limitCame = true;
      callback(value);
    });
    t.after(() => clearInterval(timer));
  });
  const callbacks = fakeIdleCallbacks();
  await giveWay(false);
  assert.equal(callbacks.length, 1);
  return limitCame;
}

test('a page that is never idle still lets a slice through', async (t) => {
  assert.equal(await waitsToTheLimit(t, 20), true);
});

test('a page whose timers come on time is idle, though no idle callback says so', async (t) => {
  assert.equal(await waitsToTheLimit(t, 1), false);
});

test('a page that was idle gets a few slices before it is asked again', async (t) => {
  let clock = 0;
  t.mock.method(performance, 'now', () => clock);
  const callbacks = fakeIdleCallbacks();
  clock = 1e9;
  const waiting = giveWay(false);
  callbacks[0]({ didTimeout: false });
  await waiting;
  clock += 2 * SLICE_MS;
  await giveWay(false);
  assert.equal(callbacks.length, 1);
  clock += 3 * SLICE_MS;
  await giveWay(false);
  assert.equal(callbacks.length, 2);
});

test('the longest freeze is the longest gap between beats while the tab shows', (t) => {
  let clock = 0;
  t.mock.method(performance, 'now', () => clock);
  const timer = t.mock.method(globalThis, 'setInterval', () => undefined);
  const stop = watchFreezes();
  const [beat] = timer.mock.calls[0].arguments;
  for (const [gap, hidden] of [[4], [120], [1000, true], [30]]) {
    globalThis.document = { hidden };
    clock += gap;
    beat();
  }
  assert.equal(stop(), 120);
});
