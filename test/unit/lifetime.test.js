import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';
import { WarmupError } from '../../warmup/error.ts';
import { Lifetime } from '../../warmup/session/lifetime.ts';

const never = new Promise(() => {});

test('a race passes on what the promise gives or throws', async () => {
  const lifetime = new Lifetime({});
  assert.equal(await lifetime.race(Promise.resolve(7)), 7);
  await assert.rejects(lifetime.race(Promise.reject(new RangeError())), RangeError);
  lifetime.check();
});

test('an abort ends each wait, with its reason as the cause', async () => {
  const controller = new AbortController();
  const lifetime = new Lifetime({ signal: controller.signal });
  const waits = [lifetime.race(never), lifetime.race(never)];
  controller.abort('why');
  await Promise.all(waits.map((wait) => assert.rejects(wait, { code: 'ABORTED', cause: 'why' })));
});

test('a signal that is aborted already beats a value that is ready', async () => {
  const lifetime = new Lifetime({ signal: AbortSignal.abort() });
  assert.throws(() => lifetime.check(), { code: 'ABORTED' });
  await assert.rejects(lifetime.race(1), { code: 'ABORTED' });
});

test('a timeout ends a wait, and one too long for a timer does not fire early', async () => {
  const long = new Lifetime({ timeoutMs: 2 ** 31 });
  await assert.rejects(new Lifetime({ timeoutMs: 2 }).race(never), { code: 'TIMEOUT' });
  long.check();
});

test('the first failure is the one that is heard', () => {
  const lifetime = new Lifetime({});
  lifetime.fail(new WarmupError('CONTEXT_LOST', 'first'));
  lifetime.fail(new WarmupError('SHADER_FAILED', 'second'));
  lifetime.end();
  assert.throws(() => lifetime.check(), { code: 'CONTEXT_LOST' });
});

test('the end stops waits, cleans up once and last first, and lets go of the signal', async () => {
  const { signal } = new AbortController();
  const lifetime = new Lifetime({ signal });
  const ran = [];
  lifetime.atEnd(
    () => ran.push('first'),
    () => ran.push('second'),
  );
  const waiting = lifetime.race(never);
  lifetime.end();
  lifetime.end();
  lifetime.atEnd(() => ran.push('late'));
  assert.deepEqual(ran, ['second', 'first', 'late']);
  assert.deepEqual(getEventListeners(signal, 'abort'), []);
  await assert.rejects(waiting, { code: 'ABORTED' });
});
