import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { findBrowser } from '../../dist/esm/src/cli/browser.js';
import { root } from '../../scripts/setup.js';
import { BROWSERS, readyText, start } from './harness.js';

// The bundler example runs in package.test.js, against the installed package.

const node = (...args) =>
  promisify(execFile)(process.execPath, args, {
    cwd: root,
    env: { ...process.env, FIREFOX_BIN: findBrowser('firefox') },
  });

for (const browser of BROWSERS) {
  test(`${browser}: the examples`, async (t) => {
    const { site, profile } = await start(t, browser);
    for (const [path, expected] of [
      ['script-tag/', /^Ready: \d+ values$/],
      ['wrapper/', /^Ready: [1-9] faces$/],
      ['worker-pool/', /^Ready: \w+,hit,hit$/],
      ['service-worker/', /^Ready$/],
      ['service-worker/app.html', /^Ready: \d+ values$/],
    ]) {
      await t.test(path, async () => {
        const page = await profile.open(`${site.url}/examples/${path}`);
        assert.match(await readyText(page), expected);
        await page.close();
      });
    }
  });
}

test("a Firefox extension's background page, with no eval", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'tfjs-warmup-'));
  t.after(() => rmSync(folder, { recursive: true }));
  await node('examples/extension/assemble.js', folder);
  const { site, profile } = await start(t, 'firefox');
  await (await profile.browser()).installExtension(folder);
  const page = await profile.open(`${site.url}/test/support/blank.html`);
  assert.match(await readyText(page), /values on webgl$/);
});

test('a worker under a policy that forbids eval', async (t) => {
  const headers = { 'content-security-policy': "default-src 'self'" };
  const { site, profile } = await start(t, 'chromium', { headers });
  site.files['/strict.js'] =
    `importScripts('/node_modules/@tensorflow/tfjs/dist/tf.es2017.min.js', '/dist/tfjs-warmup.min.js');
    import('/test/support/scenarios.js').then(({ warmed }) => warmed({}, { cache: true })).then(postMessage, (error) => postMessage(error.stack));`;
  const page = await profile.open(`${site.url}/test/support/blank.html`);
  const result = await page.evaluate(
    () =>
      new Promise((resolve) => (new Worker('/strict.js').onmessage = ({ data }) => resolve(data))),
  );
  assert.deepEqual([result.late, result.report.backend, result.report.warnings], [0, 'webgl', []]);
});

test("cold against warm in a user's own Karma suite", async () => {
  const { stdout } = await node(
    'node_modules/karma/bin/karma',
    'start',
    'examples/karma/karma.conf.cjs',
  );
  assert.match(stdout, /"cold":.*"warm":[^]*TOTAL: 1 SUCCESS/);
});
