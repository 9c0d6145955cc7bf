// Angular runs change detection after each task in the app's zone.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { transformSync } from 'esbuild';
import { root } from '../../scripts/setup.js';
import { callInPage } from '../support/call-in-page.js';
import { start } from './harness.js';

test("with zone.js, our work stays out of the app's zone, and the app's callbacks run in it", async (t) => {
  const { site, profile } = await start(t, 'chromium');
  // Angular's build turns each `await` into a `then`, in libraries too, so that zone.js can follow it.
  const library = readFileSync(`${root}dist/tfjs-warmup.min.js`, 'utf8');
  site.files['/angular.js'] = transformSync(library, { supported: { 'async-await': false } }).code;
  const count = async (method) => {
    const page = await profile.open(`${site.url}/test/support/page.html`);
    return callInPage(page, '/test/e2e/zone.page.js', 'countTasks', '/angular.js', method);
  };
  const plain = await count('plain');
  for (const method of ['model', 'function', 'install']) {
    const { tasks, ...rest } = await count(method);
    t.diagnostic(`${method}: ${tasks} tasks, and plain TF.js ${plain.tasks}`);
    assert.ok(tasks <= 30, `${method}: ${tasks} tasks`);
    assert.deepEqual(rest, { later: 0, isUnstable: false, zones: ['app'] }, method);
  }
});
