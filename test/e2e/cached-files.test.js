// What the service worker caches when the server, the network or the platform lets it down.
import assert from 'node:assert/strict';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import puppeteer from 'puppeteer-core';
import { chromiumArgs, findBrowser } from '../../dist/esm/src/cli/browser.js';
import { serve } from '../../scripts/serve.js';
import { root } from '../../scripts/setup.js';
import { callInPage } from '../support/call-in-page.js';
import { workerScript } from '../support/service-worker.js';
import { BROWSERS, start } from './harness.js';

const fixture = JSON.parse(readFileSync(`${root}test/fixtures/manifest-v1.json`));
const manifest = { ...fixture, programs: fixture.programs.slice(0, 2) };
const codes = ({ warnings }) => warnings.map(({ code }) => code);

const weights = [
  { name: 'a', shape: [2], dtype: 'float32' },
  { name: 'b', shape: [2, 2], dtype: 'float32', quantization: { dtype: 'float16' } },
];
const FILES = {
  'net.json': JSON.stringify({ weightsManifest: [{ paths: ['1.bin', '2.bin'], weights }] }),
  '1.bin': 'ten bytes.',
  '2.bin': 'and 6.',
};
const PAGE = '<!doctype html><title>Sign in</title>';
const answer = (status, headers, body) => (response) =>
  response.writeHead(status, headers).end(body);
const FAULTS = {
  'a page that the HTTP cache keeps': [
    '2.bin',
    answer(200, { 'content-type': 'text/html', 'cache-control': 'max-age=9999' }, PAGE),
  ],
  'a login redirect': ['1.bin', answer(302, { location: '/login.html' })],
  'no content': ['1.bin', answer(204)],
  'a dropped connection': ['2.bin', (response) => response.write('and', () => response.destroy())],
  'a cut shard': ['2.bin', 'and'],
  'an error in JSON': ['net.json', '{"error": "Try later."}'],
  'a page for the model': ['net.json', PAGE],
};

/** Puts the model on the site under a folder of its own. */
function publish(site, name) {
  const folder = `/models/${name.replaceAll(' ', '-')}/`;
  for (const [file, text] of Object.entries(FILES)) site.files[folder + file] = text;
  return { folder, job: { files: [`${folder}net.json`] } };
}

for (const browser of BROWSERS) {
  test(`${browser}: cached files`, async (t) => {
    const { site, profile } = await start(t, browser);
    site.files['/login.html'] = PAGE;
    site.files['/sw.js'] = workerScript();
    const page = await profile.open(`${site.url}/test/support/no-tf.html`);
    const call = (...args) => callInPage(page, '/test/e2e/cached-files.page.js', ...args);
    await call('register', '/sw.js');
    const requestsIn = (folder) => site.requests.filter((path) => path.startsWith(folder));

    for (const [name, [file, fault]] of Object.entries(FAULTS)) {
      await t.test(`${name} is not cached, and the next call gets the file`, async () => {
        const { folder, job } = publish(site, name);
        site.files[folder + file] = fault;
        const report = await call('ask', job);
        assert.deepEqual(codes(report), ['FILE_FAILED']);
        assert.ok(!report.files.includes(site.url + folder + file));
        assert.equal((await call('cached', folder))[file], undefined);
        publish(site, name);
        assert.deepEqual(codes(await call('ask', job)), []);
        assert.deepEqual(await call('cached', folder), FILES);
      });
    }

    await t.test("the first release's entries are kept if good, and mended if bad", async () => {
      for (const [name, damage] of Object.entries({
        good: {},
        shard: { '2.bin': PAGE },
        model: { 'net.json': '{"error": 1}' },
      })) {
        const { folder, job } = publish(site, name);
        await call('plant', folder, { ...FILES, ...damage });
        assert.equal((await call('ask', job)).files.length, 3);
        assert.deepEqual(await call('cached', folder), FILES);
      }
      assert.deepEqual(requestsIn('/models/good/'), []);
    });

    await t.test('a download that stalls is given up, and the next call starts again', async () => {
      const { folder, job } = publish(site, 'stalled');
      site.files[`${folder}2.bin`] = (response) => response.write('and');
      while (!requestsIn(`${folder}2.bin`).length) await call('ask', { ...job, timeoutMs: 500 });
      publish(site, 'stalled');
      assert.deepEqual(codes(await call('ask', job)), []);
      assert.deepEqual(await call('cached', folder), FILES);
    });

    await t.test(
      'of files listed alone, other JSON is cached and a page for a shard is not',
      async () => {
        site.files['/models/alone.bin'] = answer(200, { 'content-type': 'text/html' }, PAGE);
        site.files['/models/labels.json'] = '["error", "message"]';
        const report = await call('ask', { files: ['/models/alone.bin', '/models/labels.json'] });
        assert.deepEqual(
          [codes(report), report.files],
          [['FILE_FAILED'], [`${site.url}/models/labels.json`]],
        );
      },
    );

    await t.test(
      'a shard that outlasts the budget is named, and arrives all the same',
      async () => {
        const { folder, job } = publish(site, 'slow');
        let held;
        site.files[`${folder}2.bin`] = (response) => (held = response).write('and');
        while (!held) {
          const cut = await call('ask', { ...job, timeoutMs: 500 });
          assert.deepEqual([cut.finished, codes(cut)], [false, ['OUT_OF_TIME']]);
          if (held) assert.match(cut.warnings[0].message, /net.json .*timeoutMs/);
        }
        assert.equal((await call('cached', folder))['1.bin'], undefined);
        held.end(' 6.');
        assert.equal((await call('ask', job)).finished, true);
        assert.deepEqual(await call('cached', folder), FILES);
        assert.equal(requestsIn(folder).length, 3);
      },
    );
  });
}

test('in a Chrome MV3 extension it replays and resumes, and needs no Cache API', async (t) => {
  const site = await serve({ headers: { 'access-control-allow-origin': '*' } });
  const folder = mkdtempSync(join(tmpdir(), 'tfjs-warmup-'));
  const files = {
    ...FILES,
    'net.warmup.json': JSON.stringify(manifest),
    'worker.js': "importScripts('library.js');",
    'manifest.json': JSON.stringify({
      manifest_version: 3,
      name: 'Test',
      version: '1',
      background: { service_worker: 'worker.js' },
    }),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  copyFileSync(`${root}dist/tfjs-warmup-sw.min.js`, join(folder, 'library.js'));
  const browser = await puppeteer.launch({
    executablePath: findBrowser('chromium'),
    args: chromiumArgs(true),
    pipe: true,
    enableExtensions: true,
  });
  t.after(async () => {
    site.close();
    await browser.close();
    rmSync(folder, { recursive: true });
  });
  const id = await browser.installExtension(folder);
  const target = await browser.waitForTarget((each) => each.url().endsWith(`${id}/worker.js`));
  const worker = await target.worker();
  while (!(await worker.evaluate("'tfWarmupSw' in self")));
  const prewarm = async (job) => {
    const report = await worker.evaluate((options) => tfWarmupSw.prewarm(options), job);
    return [report.programs.compiled, report.programs.reused, report.files.length, report.warnings];
  };

  const remote = site.url + publish(site, 'remote').job.files[0];
  const job = { manifest: 'net.warmup.json', files: ['net.json', remote] };
  assert.deepEqual(await prewarm(job), [2, 0, 3, []]);
  assert.deepEqual(await prewarm(job), [0, 2, 3, []]);
  await worker.evaluate("void Object.defineProperty(self, 'caches', { value: undefined })");
  assert.deepEqual(await prewarm({ manifest: job.manifest }), [2, 0, 0, []]);
});
