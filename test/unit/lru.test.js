import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Lru } from '../../warmup/util/lru.ts';

function full() {
  const removed = [];
  const lru = new Lru(3, (value) => removed.push(value));
  ['a', 'b', 'c'].forEach((key, index) => lru.set(key, index));
  return { lru, removed };
}

test('`get` counts as a use, even of a falsy value', () => {
  const { lru, removed } = full();
  assert.equal(lru.get('a'), 0);
  lru.set('d', 3);
  assert.deepEqual(lru.values(), [2, 0, 3]);
  assert.deepEqual(removed, [1]);
});

test('`peek` and a failed `get` change nothing', () => {
  const { lru, removed } = full();
  assert.equal(lru.peek('a'), 0);
  assert.equal(lru.get('missing'), undefined);
  lru.set('d', 3);
  assert.deepEqual(removed, [0]);
});

test('setting a known key drops no other', () => {
  const { lru } = full();
  lru.set('a', 9);
  assert.deepEqual(lru.values(), [1, 2, 9]);
});

test('`delete` and `clear` report each entry once', () => {
  const { lru, removed } = full();
  lru.delete('b');
  lru.delete('b');
  lru.clear();
  assert.deepEqual([removed, lru.size], [[1, 0, 2], 0]);
});
