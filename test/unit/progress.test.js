import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readProgress } from '../../cache/progress.ts';

test('the marks of old replays do not pile up', async (t) => {
  const entries = new Map();
  const cache = {
    match: async (name) => entries.get(name)?.clone(),
    put: async (name, response) => void entries.set(name, response),
  };
  globalThis.caches = { open: async () => cache, match: cache.match };
  t.after(() => delete globalThis.caches);
  globalThis.navigator ??= { userAgent: 'Node' };
  let day = 0;
  t.mock.method(Date, 'now', () => day * 86_400_000);
  for (; day < 20; day += 2) await (await readProgress()).add(`program ${day}`);

  const [stored, ...others] = entries.values();
  assert.deepEqual([Object.keys(await stored.clone().json()).length, others], [1, []]);
  day = 18.5;
  assert.equal((await readProgress()).has('program 18'), true);
  // A clock that was set back does not keep a mark alive.
  day = 10;
  assert.equal((await readProgress()).has('program 18'), false);
});
