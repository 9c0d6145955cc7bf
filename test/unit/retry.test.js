import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Lifetime } from '../../warmup/session/lifetime.ts';
import { Attempt, Interrupter, Interruption, retry } from '../../warmup/session/retry.ts';
import { nextTask } from '../../warmup/util/scheduler.ts';

test('work runs again after its wait, and only interrupted tries lose their tensors', async () => {
  const events = [];
  const tryOnce = async (attempt) => {
    events.push(`try ${attempt.index}`);
    attempt.own({ dispose: () => events.push(`dispose ${attempt.index}`) });
    attempt.own({ kept: true, dispose: () => events.push('dispose kept') });
    if (!attempt.index) attempt.interrupt(nextTask().then(() => events.push('waited')));
    return 'value';
  };
  const unwound = async () => events.push('unwound');
  assert.equal(await retry(new Lifetime({}), tryOnce, unwound), 'value');
  assert.deepEqual(events, ['try 0', 'unwound', 'dispose 0', 'waited', 'try 1']);
});

test('a try that swallows its interruption does not count, even if the wait fails', async () => {
  const value = await retry(new Lifetime({}), async (attempt) => {
    if (attempt.index) return 'whole';
    assert.throws(() => attempt.interrupt(Promise.reject(new Error())), Interruption);
    return 'partial';
  });
  assert.equal(value, 'whole');
});

test("the work's own error is passed on, with no second try", async (t) => {
  const work = t.mock.fn(() => Promise.reject(new RangeError()));
  await assert.rejects(retry(new Lifetime({}), work), RangeError);
  assert.equal(work.mock.callCount(), 1);
});

test('an abort ends the wait between two tries', async () => {
  const controller = new AbortController();
  const retrying = retry(new Lifetime({ signal: controller.signal }), async (attempt) =>
    attempt.interrupt(new Promise(() => {})),
  );
  await nextTask();
  controller.abort();
  await assert.rejects(retrying, { code: 'ABORTED' });
});

test('a read is interrupted only within an attempt, and only if it would wait', () => {
  const cases = [
    { when: 'downloading', onGpu: true, backlog: 0, interrupts: true },
    { when: 'downloading', onGpu: false, backlog: 1, interrupts: false },
    { when: 'compiling', onGpu: true, backlog: 1, interrupts: true },
    { when: 'compiling', onGpu: true, backlog: 0, interrupts: false },
    { when: 'compiling', onGpu: true, backlog: 1, tries: 200, interrupts: false },
  ];
  for (const { when, onGpu, backlog, tries = 0, interrupts } of cases) {
    const backend = { read: async () => 'values', readSync: () => 'values' };
    const interrupter = new Interrupter();
    interrupter.watchReads(backend, { backlog, mustDownload: () => onGpu });
    const leave = interrupter.allow(new Attempt(tries), when);
    if (interrupts) assert.throws(() => backend.readSync({}), Interruption);
    else assert.equal(backend.readSync({}), 'values');
    leave();
    assert.equal(backend.readSync({}), 'values');
  }
});
