// On a TF.js that we do not know, each call warns and changes nothing. 3.8 is the oldest that we do.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { callInPage } from '../support/call-in-page.js';
import { differs } from '../support/expect.js';
import { filesOf } from '../support/packages.js';
import { start } from './harness.js';

test('old versions of TF.js', async (t) => {
  const { site, profile } = await start(t, 'chromium');
  const html = `<!doctype html><meta charset="utf-8">
    <script src="tf.js"></script><script src="/dist/tfjs-warmup.min.js"></script>`;

  for (const version of ['1.3.1', '1.7.4', '2.4.0', '2.8.6', '3.7.0', '3.8.0']) {
    await t.test(version, async () => {
      [[, site.files[`/${version}/tf.js`]]] = await filesOf(
        `@tensorflow/tfjs@${version}`,
        'tf.min.js',
      );
      site.files[`/${version}/index.html`] = html;
      const page = await profile.open(`${site.url}/${version}/index.html`);
      const { before, calls } = await callInPage(
        page,
        '/test/e2e/old-versions.page.js',
        'callEverything',
      );
      await page.close();
      assert.equal(before.version, version);
      for (const { name, error, codes, answers, patches } of calls) {
        assert.equal(error, null, name);
        assert.equal(differs(answers, before.answers, 1e-6), undefined, name);
        if (version === '3.8.0') {
          assert.ok(!codes.includes('UNKNOWN_INTERNALS'), name);
        } else {
          assert.deepEqual(patches, before.patches, name);
          assert.equal(codes.includes('UNKNOWN_INTERNALS'), !/Cache|Manifest/.test(name), name);
        }
      }
    });
  }
});
