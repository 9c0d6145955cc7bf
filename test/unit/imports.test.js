import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ESLint } from 'eslint';
import { root } from '../../scripts/setup.js';
import { stats } from '../../src/stats.ts';

const sources = new Map(
  ['src', 'warmup', 'cache'].flatMap((folder) =>
    readdirSync(root + folder, { recursive: true })
      .filter((name) => name.endsWith('.ts'))
      .map((name) => [join(folder, name), readFileSync(join(root, folder, name), 'utf8')]),
  ),
);

test('no import, of types either, leads in a circle', () => {
  const done = new Set();
  const visit = (file, path) => {
    assert.ok(!path.includes(file), [...path, file].join(' > '));
    if (done.has(file)) return;
    for (const [, target] of sources.get(file).matchAll(/from '(\..*)\.js'/g)) {
      visit(join(dirname(file), `${target}.ts`), [...path, file]);
    }
    done.add(file);
  };
  for (const file of sources.keys()) visit(file, []);
});

test('lint refuses an import from a higher layer', async () => {
  const eslint = new ESLint({ cwd: root });
  for (const [filePath, from] of [
    ['warmup/glsl/text.ts', '../webgl/gpu.js'],
    ['warmup/owner/misses.ts', '../session/session.js'],
    ['warmup/tfjs/engine.ts', '../owner/owner.js'],
    ['cache/keys.ts', '../src/index.js'],
  ]) {
    const [{ messages }] = await eslint.lintText(`export * from '${from}';`, { filePath });
    assert.match(messages.map(({ message }) => message).join(), /Imports point down/, filePath);
  }
});

test('kernels and reads are hooked in one file', () => {
  const hooking = [...sources].filter(([, code]) =>
    /hook\(\s*[^,]+,\s*'(runKernelFunc|read|readSync)'/.test(code),
  );
  assert.deepEqual(
    hooking.map(([file]) => file),
    [join('warmup/tfjs/intercept.ts')],
  );
});

test("stats() has the package's version, and needs no TF.js", () => {
  const { version } = JSON.parse(readFileSync(`${root}package.json`, 'utf8'));
  assert.deepEqual([stats().version, stats().backend], [version, null]);
});
