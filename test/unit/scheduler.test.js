import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { giveWay, nextTask, pause, SLICE_MS, watchFreezes } from '../../warmup/util/scheduler.ts';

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

test('a hidden tab sleeps between polls, without waiting for a timer', async (t) => {
  globalThis.document = { hidden: true };
  const { setTimeout } = globalThis;
  // Node's next task is a timer of no delay. Any other stands for a throttled one.
  t.mock.method(globalThis, 'setTimeout', (callback, ms) => setTimeout(callback, ms && 60_000));
  const sleeps = t.mock.method(Atomics, 'waitAsync');
  await pause(0);
  await pause(1000);
  assert.equal(sleeps.mock.callCount(), 2);
});

test('with no such sleep, it polls by messages only at the start of a wait', async (t) => {
  globalThis.document = { hidden: true };
  t.mock.method(Atomics, 'waitAsync', () => assert.fail('There is no such function.'));
  const timers = t.mock.method(globalThis, 'setTimeout');
  const delays = () => timers.mock.calls.map((call) => call.arguments[1]).filter(Boolean);
  await pause(0);
  assert.deepEqual(delays(), []);
  await pause(1000);
  assert.deepEqual(delays(), [1]);
});

test('in a browser, one channel wakes each waiter in turn', async (t) => {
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
  assert.deepEqual([order, channels.length], [[0, 1, 2], 1]);
});

test('a page that is never idle still lets a slice through', async () => {
  const callbacks = fakeIdleCallbacks();
  await giveWay(false);
  assert.equal(callbacks.length, 1);
});

test('an idle period is used up before another is asked for', async () => {
  const callbacks = fakeIdleCallbacks();
  let remaining = 2 * SLICE_MS;
  const waiting = giveWay(false);
  callbacks[0]({ timeRemaining: () => remaining });
  await waiting;
  await giveWay(false);
  assert.equal(callbacks.length, 1);
  remaining = 0;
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
