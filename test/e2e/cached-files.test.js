// What the service worker caches when the server, the network or the platform lets it down.
import assert from 'node:assert/strict';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import puppeteer from 'puppeteer-core';
import { chromiumArgs, findBrowser } from '../../dist/esm/src/cli/browser.js';
import { CACHE_NAMES } from '../../dist/esm/src/sw.js';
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

const NEW_FILES = {
  'net.json': `${FILES['net.json']} `,
  '1.bin': 'TEN BYTES.',
  '2.bin': 'AND 6.',
};

/** Puts the model on the site under a folder of its own. */
function publish(site, name, files = FILES, headers) {
  const folder = `/models/${name.replaceAll(' ', '-')}/`;
  for (const [file, text] of Object.entries(files)) {
    site.files[folder + file] = headers
      ? answer(200, { ...headers, 'cache-control': 'no-store' }, text)
      : text;
  }
  return { folder, job: { files: [`${folder}net.json`] } };
}

/**
 * A job's key sets a fault: a later date, or after some writes a full disk, or a worker that writes no
 * more. No file counts as just served, and a message that is a list asks for the files that it names.
 */
const FAULTY_WORKER = `let fault, left; const { now } = Date;
  Date.now = () => now() + (fault === 'days' ? left * 86400000 : 0);
  self[Symbol.for('tfjs-warmup.clock')] = { performance, clearInterval: (timer) => clearInterval(timer),
    setInterval: (tick, ms) => setInterval(tick, ms > 600 && ms < 700 ? 1 : ms) };
  for (const name of ['put', 'delete']) {
    const write = Cache.prototype[name];
    Cache.prototype[name] = async function (...args) {
      if (fault === 'stop' && left-- <= 0) throw new Error('stopped');
      if (fault === 'quota' && name === 'put' && left-- <= 0) throw new DOMException('full', 'QuotaExceededError');
      return write.apply(this, args);
    };
  }
  self.addEventListener('message', async (event) => {
    [fault, left] = event.data.key?.split(' after ') ?? [];
    if (!Array.isArray(event.data)) return;
    event.stopImmediatePropagation();
    const read = async (url) => (await serveCached({ request: new Request(url) })).text();
    event.ports[0].postMessage(await Promise.all(event.data.map(read)));
  });`;

for (const browser of BROWSERS) {
  test(`${browser}: cached files`, async (t) => {
    const { site, profile } = await start(t, browser);
    site.files['/login.html'] = PAGE;
    site.files['/sw.js'] = workerScript({ before: FAULTY_WORKER });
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
    });

    await t.test(
      'a new model at the same URLs replaces the old, which stays while offline',
      async () => {
        const { folder, job } = publish(site, 'renewed');
        await call('ask', job);
        publish(site, 'renewed', NEW_FILES);
        assert.deepEqual(codes(await call('ask', job)), []);
        assert.deepEqual(await call('cached', folder), NEW_FILES);

        for (const file in FILES) site.files[folder + file] = (response) => response.destroy();
        const offline = await call('ask', job);
        assert.deepEqual([codes(offline), offline.files.length], [[], 3]);
        assert.deepEqual(await call('cached', folder), NEW_FILES);
      },
    );

    await t.test('a file whose version is the same is not stored again', async () => {
      const { job } = publish(site, 'tagged', FILES, { etag: '"1"' });
      await call('ask', job);
      publish(site, 'tagged', NEW_FILES, { etag: '"1"' });
      await call('ask', job);
      assert.deepEqual(await call('cached', '/models/tagged/'), FILES);
    });

    await t.test(
      'a model that is shipped during its download is not mixed with the last',
      async () => {
        const { folder, job } = publish(site, 'racing', FILES, { etag: '"1"' });
        site.files[`${folder}2.bin`] = (response) => {
          publish(site, 'racing', NEW_FILES, { etag: '"2"' });
          site.files[`${folder}2.bin`](response);
        };
        await call('ask', job);
        assert.deepEqual(await call('cached', folder), NEW_FILES);
      },
    );

    await t.test('a worker that is stopped at any write serves one whole model', async () => {
      const served = new Set();
      for (let writes = 0, isDone = false; !isDone; writes++) {
        const { folder, job } = publish(site, `stopped ${writes}`);
        await call('ask', job);
        publish(site, `stopped ${writes}`, NEW_FILES);
        isDone = !codes(await call('ask', { ...job, key: `stop after ${writes}` })).length;
        const files = await call('served', folder, Object.keys(FILES));
        assert.deepEqual(files, files['1.bin'] === FILES['1.bin'] ? FILES : NEW_FILES);
        served.add(files['1.bin']);
        await call('ask', job);
        assert.deepEqual(await call('cached', folder), NEW_FILES);
      }
      assert.equal(served.size, 2);
    });

    await t.test('shards that did not all fit are freed', async () => {
      const { folder, job } = publish(site, 'quota');
      const report = await call('ask', { ...job, key: 'quota after 2' });
      assert.deepEqual([codes(report)[0], await call('stored', folder)], ['FILE_FAILED', 0]);
    });

    await t.test(
      'the next call mends the loss of the caches, which have an exported name',
      async () => {
        const { folder, job } = publish(site, 'deleted');
        await call('ask', job);
        assert.deepEqual(await call('deleteCaches'), [...CACHE_NAMES].sort());
        await call('ask', job);
        assert.deepEqual(await call('cached', folder), FILES);
      },
    );

    await t.test('files that no recent call has named are freed', async () => {
      const [v1, v2] = ['v1', 'v2'].map((name) => publish(site, name));
      await call('ask', v1.job);
      const counts = [];
      for (const days of [1, 31]) {
        await call('ask', { ...v2.job, key: `days after ${days}` });
        counts.push(await call('stored', v1.folder), await call('stored', v2.folder));
      }
      assert.deepEqual(counts, [3, 3, 0, 3]);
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
        site.files[`${folder}2.bin`] = (response) => {
          // Only the first download could bring the shard.
          if (held) response.destroy();
          else (held = response).write('and');
        };
        while (!held) {
          const cut = await call('ask', { ...job, timeoutMs: 500 });
          assert.deepEqual([cut.finished, codes(cut)], [false, ['OUT_OF_TIME']]);
          if (held) assert.match(cut.warnings[0].message, /net.json .*timeoutMs/);
        }
        assert.equal((await call('cached', folder))['1.bin'], undefined);
        held.end(' 6.');
        assert.equal((await call('ask', job)).finished, true);
        assert.deepEqual(await call('cached', folder), FILES);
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
