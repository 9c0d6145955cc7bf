import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { MATRIX, specsFor } from '../browser/matrix.js';

test('the matrix names each spec file once', () => {
  const files = readdirSync(new URL('../browser', import.meta.url));
  assert.deepEqual(
    MATRIX.map(({ name }) => `${name}.spec.js`).sort(),
    files.filter((file) => file.endsWith('.spec.js')).sort(),
  );
});

test('every spec runs somewhere on a machine that has no WebKit', () => {
  const running = ['chromium', 'firefox', 'swiftshader'].flatMap((name) => specsFor(name, false));
  assert.deepEqual(
    MATRIX.filter(({ name }) => !running.includes(name)),
    [],
  );
});
