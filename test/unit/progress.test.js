import assert from 'node:assert/strict';
import { test } from 'node:test';
import { progressOf } from '../../cache/files.ts';

test('the marks of old replays do not pile up', async (t) => {
  const entries = new Map();
  const cache = {
    match: async (name) => entries.get(name)?.clone(),
    put: async (name, response) => void entries.set(name, response),
  };
  globalThis.caches = { open: async () => cache };
  t.after(() => delete globalThis.caches);
  let day = 0;
  t.mock.method(Date, 'now', () => day * 86_400_000);
  for (; day < 20; day += 2) await (await progressOf(`job ${day}`)).save(3);

  const [stored, ...others] = entries.values();
  assert.deepEqual([Object.keys(await stored.clone().json()).length, others], [1, []]);
  day = 18.5;
  assert.equal((await progressOf('job 18')).done, 3);
  // A clock that was set back does not keep a mark alive.
  day = 10;
  assert.equal((await progressOf('job 18')).done, 0);
});
