import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BROWSERS, start } from './harness.js';

const key = 'net';

for (const browser of BROWSERS) {
  test(`${browser}: a manifest outlives a reload and a restart, and two tabs lose nothing`, async (t) => {
    const { profile, tab } = await start(t, browser);
    const visit = async (options) => (await tab())('visit', options);
    const first = await visit({ key });
    assert.deepEqual(first.answers, (await visit({ stock: true })).answers);
    assert.deepEqual([first.cache, (await visit({ key })).cache], ['miss', 'hit']);

    await profile.quit();
    const later = await visit({ key, prewarm: { key } });
    assert.deepEqual(
      [later.replayed, later.linked, later.answers],
      [first.linked, 0, first.answers],
    );

    const tabs = [await tab(), await tab()];
    const sides = [9, 10, 11, 12, 13, 14];
    await Promise.all(
      tabs.map(async (call, index) => {
        for (const side of sides.filter((each) => each % 2 === index)) {
          await call('visit', { key: 'shared', shape: [1, side, side, 3] });
        }
      }),
    );
    const { ops } = await tabs[0]('exportManifest', 'shared');
    const stored = ops.filter(({ kernel }) => kernel === 'Slice').map((op) => op.inputShapes[0][1]);
    assert.deepEqual(
      stored.toSorted((a, b) => a - b),
      sides,
    );
  });
}

test('a manifest from Chromium leaves Firefox nothing to link', async (t) => {
  const recorder = await (await start(t, 'chromium')).tab();
  await recorder('visit', { key, model: 'facemesh' });
  const manifest = await recorder('exportManifest', key);
  const visitor = await (await start(t, 'firefox')).tab();
  const { replayed, linked } = await visitor('visit', { model: 'facemesh', prewarm: { manifest } });
  assert.deepEqual([replayed, linked], [manifest.programs.length, 0]);
});

test('WASM reports its threads under cross-origin isolation', async (t) => {
  const headers = {
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-embedder-policy': 'require-corp',
  };
  const { site, profile } = await start(t, 'chromium', { headers });
  const wasmWith = async (threads, cores) => {
    const page = await profile.open(`${site.url}/test/support/page.html`);
    return page.evaluate(
      async (count, value) => {
        Object.defineProperty(navigator, 'hardwareConcurrency', { value });
        await (await import('/test/support/backends.js')).registerBackend('wasm');
        tf.wasm.setThreadsCount(count);
        return (await (await import('/test/support/scenarios.js')).warmed({ backend: 'wasm' }))
          .report.wasm;
      },
      threads,
      cores,
    );
  };
  assert.deepEqual(await wasmWith(2, 8), { simd: true, threads: 2 });
  assert.equal((await wasmWith(2, 2)).reason, 'core-count');
  assert.equal((await wasmWith(1, 8)).reason, 'set-too-late');
});
