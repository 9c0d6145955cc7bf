// On the minified build, since a minifier merges scopes and so changes what a closure holds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { callInPage } from '../support/call-in-page.js';
import { start } from './harness.js';

/** A chain of objects may take several collections to go. */
const MAX_COLLECTIONS = 10;

test('models that were warmed and disposed are collected', async (t) => {
  const { site, profile } = await start(t, 'chromium');
  const page = await profile.open(`${site.url}/test/support/page.html`);
  const devtools = await page.createCDPSession();
  const call = (name) => callInPage(page, '/test/e2e/memory.page.js', name);
  assert.equal(await call('warmAndDispose'), 14);
  for (let round = 0; round < MAX_COLLECTIONS && (await call('survivors')).length; round++) {
    await devtools.send('HeapProfiler.collectGarbage');
  }
  assert.deepEqual(await call('survivors'), []);
});
