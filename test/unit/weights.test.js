import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { joined } from '../../cache/releases/shards.ts';
import { bytesNeeded } from '../../cache/weights.ts';

test('the size of a group is that of what TF.js encodes, for every dtype', async () => {
  const { data, specs } = await tf.io.encodeWeights({
    flags: tf.tensor([1, 0, 1], [3], 'bool'),
    words: tf.tensor(['', 'é', 'three']),
    scalar: tf.scalar(2, 'int32'),
    empty: tf.zeros([0, 3]),
    complex: tf.complex([1, 2], [3, 4]),
    matrix: tf.ones([2, 3]),
  });
  const needed = (bytes) => bytesNeeded({ weights: specs }, new Blob([bytes]));
  assert.equal(await needed(data), data.byteLength);
  for (let length = 0; length < data.byteLength; length++) {
    assert.ok((await needed(data.slice(0, length))) > length);
  }
});

test('a quantized weight takes the size of its stored dtype', async () => {
  for (const [dtype, bytes] of Object.entries({ uint8: 6, uint16: 12, float16: 12 })) {
    const weights = [{ shape: [2, 3], dtype: 'float32', quantization: { dtype } }];
    assert.equal(await bytesNeeded({ weights }, new Blob()), bytes);
  }
});

test('the lengths of strings are read across shards', async () => {
  const { data, specs } = await tf.io.encodeWeights({
    words: tf.tensor(['', 'é', 'three', 'four']),
  });
  const shards = [data.slice(0, 6), data.slice(6, 11), data.slice(11)];
  const sizes = shards.map(({ byteLength }) => byteLength);
  const all = joined([0, 1, 2], sizes, async (index) => new Response(shards[index]));
  assert.equal(await bytesNeeded({ weights: specs }, all), data.byteLength);
  assert.deepEqual(await all.slice(5, 13).arrayBuffer(), data.slice(5, 13));
});
