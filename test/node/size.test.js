// Bundles each entry as an app would, and holds its gzipped size to a budget.
import assert from 'node:assert/strict';
import { relative } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { nodeResolve } from '@rollup/plugin-node-resolve';
import { rollup } from 'rollup';
import { minify } from 'terser';
import { root } from '../../scripts/setup.js';

async function bundleOf(entry, names) {
  const app = `export { ${names} } from ${JSON.stringify(`${root}dist/esm/src/${entry}.js`)};`;
  const virtual = {
    resolveId: (id) => (id === 'app' ? id : null),
    load: (id) => (id === 'app' ? app : null),
  };
  const bundle = await rollup({ input: 'app', plugins: [virtual, nodeResolve()] });
  const { output } = await bundle.generate({ format: 'es' });
  return output[0];
}

async function gzippedSize(entry, names) {
  const { code } = await minify((await bundleOf(entry, names)).code, {
    module: true,
    compress: { passes: 2 },
  });
  return gzipSync(code, { level: 9 }).length;
}

// These limits guard against accidents, such as an import that pulls in another entry.
for (const [entry, names, limit] of [
  ['index', 'warmup', 66_000],
  ['sw', 'prewarm, serveCached', 25_000],
]) {
  test(`{${names}} is within ${limit} bytes gzipped`, async (t) => {
    const size = await gzippedSize(entry, names);
    t.diagnostic(`${size} bytes`);
    assert.ok(size <= limit, `${size} bytes`);
  });
}

test('the bridge is in no bundle but one that imports it', async () => {
  const bridgeFiles = async (entry, names) =>
    (await bundleOf(entry, names)).moduleIds.filter((id) =>
      /bridge|mirrors/.test(relative(root, id)),
    );
  assert.deepEqual(await bridgeFiles('index', 'warmup'), []);
  assert.notDeepEqual(await bridgeFiles('bridge', 'bridge'), []);
});
