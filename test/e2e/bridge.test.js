import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildSync } from 'esbuild';
import { root } from '../../scripts/setup.js';
import { KNOWN_WASM } from '../../dist/esm/src/bridge/known-wasm.js';
import { differs } from '../support/expect.js';
import { proveVersions } from '../support/wasm-builds.js';
import { start } from './harness.js';

const [{ contents: worker }] = buildSync({
  entryPoints: [`${root}test/e2e/bridge.worker.js`],
  bundle: true,
  format: 'esm',
  write: false,
  logLevel: 'error',
}).outputFiles;

for (const browser of ['chromium', 'firefox']) {
  test(`${browser}: the bridge works in a module worker`, async (t) => {
    const { site, profile } = await start(t, browser);
    site.files['/worker.js'] = worker;
    const page = await profile.open(`${site.url}/test/support/blank.html`);
    const { via, warnings, early, late } = await page.evaluate(
      () =>
        new Promise((resolve, onerror) => {
          const onmessage = ({ data }) => resolve(data);
          Object.assign(new Worker('/worker.js', { type: 'module' }), { onmessage, onerror });
        }),
    );
    assert.deepEqual([via, warnings, early.answerer, late.answerer], ['wasm', [], 'wasm', 'webgl']);
    assert.deepEqual([late.programs, differs(early.value, late.value, 1e-4)], [0, undefined]);
  });
}

test('an old WASM backend is known, and is wrong only in kernels that it may not answer', async () => {
  for (const { build, faults } of await proveVersions(['3.11.0'], ['cpu', 'simd'], 3)) {
    const [, unproven] = build ? KNOWN_WASM.find(([builds]) => builds.includes(build)) : [0, ''];
    assert.deepEqual(
      faults.filter(({ kernelName }) => !unproven.split(' ').includes(kernelName)),
      [],
    );
  }
});
