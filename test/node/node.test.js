import assert from 'node:assert/strict';
import { test } from 'node:test';

const before = Object.keys(globalThis);
const { warmup, clearCache } = await import('tfjs-warmup');
const { measure } = await import('tfjs-warmup/measure');
await import('tfjs-warmup/sw');

test('importing needs no DOM and registers nothing', async () => {
  assert.deepEqual(Object.keys(globalThis), before);
  await assert.rejects(
    warmup(() => {}),
    { code: 'NO_BACKEND' },
  );
});

async function setUp() {
  const tf = await import('@tensorflow/tfjs');
  tf.enableProdMode();
  const load = () => tf.sequential({ layers: [tf.layers.dense({ inputShape: [8], units: 3 })] });
  return { tf, load };
}

test('it warms and measures on the CPU backend, with no storage to warn of', async () => {
  const { tf, load } = await setUp();
  await tf.setBackend('cpu');
  const report = await warmup(load());
  assert.deepEqual([report.backend, report.cache, report.warnings], ['cpu', 'off', []]);
  assert.ok(report.ops.some(({ kernel }) => kernel === '_FusedMatMul'));
  assert.equal((await measure(load)).backend, 'cpu');
  await clearCache();
});

test("it reports the oneDNN setting on a backend named 'tensorflow'", async () => {
  const { tf, load } = await setUp();
  for (const kernel of tf.getKernelsForBackend('cpu')) {
    tf.registerKernel({ ...kernel, backendName: 'tensorflow' });
  }
  tf.registerBackend('tensorflow', tf.findBackendFactory('cpu'));
  await tf.setBackend('tensorflow');
  process.env.TF_ENABLE_ONEDNN_OPTS = '0';
  assert.equal((await warmup(load())).oneDnn, '0');
});
