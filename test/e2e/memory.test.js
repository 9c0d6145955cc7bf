// On the minified build, since a minifier merges scopes and so changes what a closure holds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { callInPage } from '../support/call-in-page.js';
import { BROWSERS, start } from './harness.js';

/** A chain of objects may take several collections to go. */
const MAX_COLLECTIONS = 10;
const prefs = { 'dom.testing.testutils.enabled': true };

const COLLECT = {
  chromium: async (page) => (await page.createCDPSession()).send('HeapProfiler.collectGarbage'),
  firefox: (page) => page.evaluate(() => globalThis.TestUtils.gc()),
};

for (const browser of BROWSERS) {
  test(`${browser}: models that were warmed and disposed are collected`, async (t) => {
    const { site, profile } = await start(t, browser, undefined, { prefs });
    const page = await profile.open(`${site.url}/test/support/page.html`);
    const call = (name) => callInPage(page, '/test/e2e/memory.page.js', name);
    assert.equal(await call('warmAndDispose'), 14);
    for (let round = 0; round < MAX_COLLECTIONS && (await call('survivors')).length; round++) {
      await COLLECT[browser](page);
    }
    assert.deepEqual(await call('survivors'), []);
  });
}
