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
import { WORKER_BROWSERS } from './harness.js';
import {
  answer,
  codes,
  FILES,
  NEW_FILES,
  PAGE,
  publish,
  startSite,
  weights,
} from './model-site.js';

const fixture = JSON.parse(readFileSync(`${root}test/fixtures/manifest-v1.json`));
const manifest = { ...fixture, programs: fixture.programs.slice(0, 2) };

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

for (const browser of WORKER_BROWSERS) {
  test(`${browser}: cached files`, async (t) => {
    const { site, call, cached } = await startSite(t, browser);
    const requestsIn = (folder) => site.requests.filter((path) => path.startsWith(folder));

    for (const [name, [file, fault]] of Object.entries(FAULTS)) {
      await t.test(`${name} is not cached, and the next call gets the file`, async () => {
        const { folder, job } = publish(site, name);
        site.files[folder + file] = fault;
        const report = await call('ask', job);
        assert.deepEqual(codes(report), ['FILE_FAILED']);
        assert.ok(!report.files.includes(site.url + folder + file));
        assert.equal((await cached(folder))[file], undefined);
        publish(site, name);
        assert.deepEqual(codes(await call('ask', job)), []);
        assert.deepEqual(await cached(folder), FILES);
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
        assert.deepEqual(await cached(folder), FILES);
      }
    });

    await t.test(
      'a new model at the same URLs replaces the old, which stays while offline',
      async () => {
        const { folder, job } = publish(site, 'renewed');
        await call('ask', job);
        publish(site, 'renewed', NEW_FILES);
        assert.deepEqual(codes(await call('ask', job)), []);
        assert.deepEqual(await cached(folder), NEW_FILES);

        for (const file in FILES) site.files[folder + file] = (response) => response.destroy();
        const offline = await call('ask', job);
        assert.deepEqual([codes(offline), offline.files.length], [[], 3]);
        assert.deepEqual(await cached(folder), NEW_FILES);
      },
    );

    await t.test('a file whose version is the same is not stored again', async () => {
      const { job } = publish(site, 'tagged', FILES, { etag: '"1"' });
      await call('ask', job);
      publish(site, 'tagged', NEW_FILES, { etag: '"1"' });
      await call('ask', job);
      assert.deepEqual(await cached('/models/tagged/'), FILES);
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
        assert.deepEqual(await cached(folder), NEW_FILES);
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
        assert.deepEqual(await cached(folder), NEW_FILES);
      }
      assert.equal(served.size, 2);
    });

    await t.test(
      'a file that is held back by one that cannot be reached gives a warning',
      async () => {
        const [held, added] = ['held', 'added'].map((name) => publish(site, name));
        await call('ask', held.job);
        site.files[`${held.folder}net.json`] = (response) => response.destroy();
        const report = await call('ask', { files: [...held.job.files, ...added.job.files] });
        assert.deepEqual([codes(report), report.files.length], [['FILE_FAILED'], 3]);
      },
    );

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
        assert.deepEqual(await cached(folder), FILES);
      },
    );

    await t.test('with no validator, a deploy during the download gives one release', async () => {
      for (const file of Object.keys(FILES)) {
        const { folder, job } = publish(site, `untagged ${file}`);
        site.files[folder + file] = (response) => {
          response.end(FILES[file]);
          publish(site, `untagged ${file}`, NEW_FILES);
        };
        assert.deepEqual(codes(await call('ask', job)), []);
        assert.deepEqual(await cached(folder), NEW_FILES);
      }
    });

    let tags = 0;
    for (const [name, headers] of Object.entries({
      'no validator': () => ({}),
      'another ETag from each server': () => ({ etag: `"${tags++}"` }),
    })) {
      await t.test(`with ${name}, files that are the same are not stored again`, async () => {
        const { folder, job } = publish(site, name);
        for (const [file, text] of Object.entries(FILES)) {
          site.files[folder + file] = (response) => answer(200, headers(), text)(response);
        }
        assert.deepEqual(codes(await call('ask', job)), []);
        assert.deepEqual(codes(await call('ask', { ...job, key: 'quota after 0' })), []);
        assert.deepEqual(await cached(folder), FILES);
      });
    }

    await t.test('two models that share a shard are both old, or both new', async () => {
      const modelOf = (own) =>
        JSON.stringify({ weightsManifest: [{ paths: ['1.bin', own], weights }] });
      const old = { ...FILES, 'other.json': modelOf('3.bin'), '3.bin': 'three.' };
      const renewed = { ...NEW_FILES, 'other.json': `${modelOf('3.bin')} `, '3.bin': 'THREE.' };
      for (const names of [['net.json', 'other.json'], ['net.json']]) {
        const { folder } = publish(site, `shared ${names.length}`, old);
        await call('ask', { files: [`${folder}net.json`, `${folder}other.json`] });
        const job = { files: names.map((name) => folder + name) };
        publish(site, `shared ${names.length}`, { ...renewed, '3.bin': answer(500) });
        assert.deepEqual(codes(await call('ask', job)), ['FILE_FAILED']);
        assert.deepEqual(await cached(folder, Object.keys(old)), old);
        publish(site, `shared ${names.length}`, renewed);
        await call('ask', job);
        assert.deepEqual(await cached(folder, Object.keys(old)), renewed);
      }
    });

    await t.test('a page is cached only for a URL that can be a page', async () => {
      const good = {
        'labels.txt': 'cat',
        'ops.wasm': 'asm',
        'group1-shard1of1': 'abcd',
        vocabulary: 'a b',
      };
      const { folder } = publish(site, 'pages', good);
      const job = { files: Object.keys(good).map((name) => folder + name) };
      await call('ask', job);
      for (const name in good) {
        publish(site, 'pages', {
          ...good,
          [name]: answer(200, { 'content-type': 'text/html' }, PAGE),
        });
        const { warnings } = await call('ask', job);
        assert.match(warnings[0].message, new RegExp(`${name}: .* a page`));
        assert.deepEqual(await cached(folder, Object.keys(good)), good);
      }
      site.files['/models/help.html'] = PAGE;
      assert.equal((await call('ask', { files: ['/models/help.html'] })).files.length, 1);
    });

    await t.test("face-api.js's list of weights brings its shards", async () => {
      const name = 'tiny_face_detector_model';
      const files = [
        `/models/face-api/${name}-weights_manifest.json`,
        `/models/face-api/${name}.bin`,
      ];
      const report = await call('ask', { files: files.slice(0, 1) });
      assert.deepEqual([codes(report), report.files], [[], files.map((file) => site.url + file)]);
    });

    await t.test('listed files are cached as listed, and a failure names its URL', async () => {
      const { folder } = publish(site, 'signed');
      const elsewhere = {
        'net.json': FILES['net.json'],
        'a/1.bin': FILES['1.bin'],
        'a/2.bin': FILES['2.bin'],
      };
      for (const [at, names] of [
        [folder, ['net.json?t=A', '1.bin?t=B', '2.bin?t=C']],
        [publish(site, 'elsewhere', elsewhere).folder, Object.keys(elsewhere)],
      ]) {
        const report = await call('ask', { files: names.map((name) => at + name) });
        assert.deepEqual([codes(report), report.files.length], [[], 3]);
        assert.deepEqual(Object.values(await cached(at, names)), Object.values(FILES));
      }
      const { job } = publish(site, 'lacking', { ...FILES, '2.bin': answer(404) });
      site.files['/models/intro.mp4'] = 'Not the weights, and longer than they are.';
      const { warnings } = await call('ask', { files: [...job.files, '/models/intro.mp4'] });
      assert.match(warnings[0].message, /lacking.2\.bin: .* 404/);
    });

    await t.test(
      '100 shards that have not changed are asked for once each, side by side',
      async () => {
        const paths = Array.from({ length: 100 }, (_, index) => `${index}.bin`);
        const all = [{ name: 'w', shape: [100], dtype: 'float32' }];
        const model = JSON.stringify({ weightsManifest: [{ paths, weights: all }] });
        const files = {
          'net.json': model,
          ...Object.fromEntries(paths.map((path) => [path, 'four'])),
        };
        const { folder, job } = publish(site, 'hundred', files, { etag: '"1"' });
        await call('ask', job);
        // No shard is answered until another is being asked for too. HTTP/1.1 allows six at once.
        const waiting = [];
        for (const path of paths) {
          site.files[folder + path] = (response, { headers }) => {
            waiting.push(() =>
              response.writeHead(headers['if-none-match'] === '"1"' ? 304 : 500).end(),
            );
            if (waiting.length === 5) waiting.splice(0).forEach((reply) => reply());
          };
        }
        site.requests.length = 0;
        const report = await call('ask', job);
        assert.deepEqual(
          [codes(report), report.files.length, requestsIn(folder).length],
          [[], 101, 101],
        );
      },
    );

    await t.test('files that no recent call has named are freed', async () => {
      const [v1, v2] = ['v1', 'v2'].map((name) => publish(site, name));
      await call('ask', v1.job);
      const counts = [];
      for (const days of [1, 32]) {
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
      assert.deepEqual(await cached(folder), FILES);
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
        const { folder, job } = publish(site, 'slow', FILES, { etag: '"1"' });
        let held;
        site.files[`${folder}2.bin`] = (response) => {
          // Only the first download could bring the shard.
          if (held) response.writeHead(304).end();
          else (held = response).writeHead(200, { etag: '"1"' }).write('and');
        };
        while (!held) {
          const cut = await call('ask', { ...job, timeoutMs: 500 });
          assert.deepEqual([cut.finished, codes(cut)], [false, ['OUT_OF_TIME']]);
          if (held) {
            assert.match(cut.warnings[0].message, /slow.* timeoutMs\. Call prewarm\(\) again/);
          }
        }
        assert.deepEqual(await cached(folder, ['1.bin']), {});
        held.end(' 6.');
        assert.equal((await call('ask', job)).finished, true);
        assert.deepEqual(await cached(folder), FILES);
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
