// Which release of the cached files a page gets.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { root } from '../../scripts/setup.js';
import { random } from '../support/corpus.js';
import { WORKER_BROWSERS } from './harness.js';
import { answer, codes, FILES, NEW_FILES, publish, startSite, weights } from './model-site.js';

/** What a worker of commit cc8230d left in the caches after it had cached `FILES`. */
const OLD_CACHES = JSON.parse(readFileSync(`${root}test/fixtures/cached-files-by-url.json`));
const NAMES = Object.keys(FILES);

const MODELS = { 'a.json': ['shared.bin', 'a.bin'], 'b.json': ['shared.bin', 'b.bin'] };

/** Two models that share a shard. Every file ends in the number of its deploy. */
function deployment(number) {
  const tag = `v${`${number}`.padStart(3, '0')}`;
  const files = { 'shared.bin': `shared${tag}`, 'a.bin': `a-${tag}`, 'b.bin': `b-${tag}` };
  for (const [name, paths] of Object.entries(MODELS)) {
    files[name] = JSON.stringify({ weightsManifest: [{ paths, weights }], tag });
  }
  return files;
}
const tagOf = (text) => /v\d{3}/.exec(text)?.[0];

/** Deploys, prewarms with faults, and pages that load models a file at a time, in a seeded order. */
async function interleave(seed, { site, call, offline, stopWorker }) {
  const next = random(seed);
  const pick = (items) => items[Math.floor(next() * items.length)];
  const folder = `/models/seed-${seed}/`;
  const job = { files: Object.keys(MODELS).map((name) => folder + name) };
  let [number, pageCount, hasLoadedOffline, prewarming] = [0, 0, false];
  let trouble = {};
  const pages = new Map();

  for (const name in deployment(0)) {
    site.files[folder + name] = (response) => {
      const kind = trouble[name];
      delete trouble[name];
      const headers = { 'cache-control': 'no-store', ...(seed % 2 && { etag: `"${number}"` }) };
      const reply = answer(kind === 'error' ? 500 : 200, headers, deployment(number)[name]);
      if (kind === 'deploy') number++;
      if (kind === 'drop') response.destroy();
      else setTimeout(reply, kind === 'slow' ? 40 : 0, response);
    };
  }

  // A prewarm may be running, so the server cannot be taken offline. It answers a page with no tag instead.
  for (const path of Object.keys(site.files).filter((each) => each.startsWith(folder))) {
    const serve = site.files[path];
    site.files[path] = (response, request) =>
      request.headers['x-page'] ? answer(503)(response) : serve(response);
  }
  async function loadNextFile(name) {
    const page = pages.get(name);
    if (!page.left.length) page.left = pick(Object.entries(MODELS)).flat();
    const { status, text } = await call('get', name, folder + page.left.shift(), {
      headers: { 'x-page': '1' },
    });
    if (hasLoadedOffline) assert.equal(status, 200, `seed ${seed}: a cached file is gone`);
    if (status === 200) assert.equal(tagOf(text), (page.tag ??= tagOf(text)), `seed ${seed}`);
    hasLoadedOffline ||= status === 200;
  }

  const steps = {
    deploy: () => number++,
    async prewarm() {
      await prewarming;
      trouble = {
        [pick(Object.keys(deployment(0)))]: pick(['error', 'drop', 'slow', 'deploy', 0, 0]),
      };
      const key = pick([`quota after ${pick([0, 2, 5, 6])}`, 'none', 'none']);
      prewarming = call('ask', { ...job, key });
    },
    async stop() {
      await prewarming;
      await call('ask', { ...job, key: `stop after ${pick([1, 3, 6, 7, 9])}` });
      await call('served', folder, []);
      await stopWorker();
    },
    async open() {
      await call('openPage', ++pageCount);
      pages.set(pageCount, { left: [] });
      await loadNextFile(pageCount);
    },
    async close() {
      if (pages.size < 3) return;
      const name = pick([...pages.keys()]);
      pages.delete(name);
      await call('closePage', name);
    },
    load: () => pages.size && loadNextFile(pick([...pages.keys()])),
  };
  const choices = 'deploy deploy prewarm prewarm prewarm stop open open close load load load load';
  for (let step = 0; step < 60; step++) await steps[pick(choices.split(' '))]();
  await prewarming;
  const tags = new Set([...pages.values()].map(({ tag }) => tag));
  for (const name of pages.keys()) await call('closePage', name);
  trouble = {};
  await call('ask', job);
  const last = await offline(() => call('served', folder, Object.keys(deployment(0))));
  assert.deepEqual(last, deployment(number));
  return tags.size;
}

for (const browser of WORKER_BROWSERS) {
  test(`${browser}: releases`, async (t) => {
    const app = await startSite(t, browser);
    const { site, page, call, offline, cached } = app;
    const textsFor = async (name, folder, names = NAMES) => {
      const texts = [];
      for (const file of names) texts.push((await call('get', name, folder + file)).text);
      return texts;
    };
    /** Only Chromium lets a test do this. Elsewhere the worker stays, and it keeps nothing in memory. */
    async function stopWorker() {
      if (browser !== 'chromium') return;
      const session = await page.createCDPSession();
      await session.send('ServiceWorker.enable');
      await session.send('ServiceWorker.stopAllWorkers');
      await session.detach();
    }

    await t.test(
      'files that were cached by URL are served offline, and not downloaded again',
      async () => {
        await call('restoreCaches', OLD_CACHES);
        const { folder, job } = publish(site, 'old');
        await call('openPage', 'old');
        assert.deepEqual(await offline(() => textsFor('old', folder)), Object.values(FILES));
        for (const name of NAMES) {
          site.files[folder + name] = (response, { headers }) =>
            answer(headers['if-none-match'] === '"1"' ? 304 : 500)(response);
        }
        const report = await call('ask', job);
        assert.deepEqual(
          [codes(report), report.files.length, await call('stored', folder)],
          [[], 3, 3],
        );
        publish(site, 'old', { ...FILES, '2.bin': NEW_FILES['2.bin'] });
        await call('ask', job);
        assert.deepEqual(await textsFor('old', folder), Object.values(FILES));
        assert.deepEqual(await cached(folder), { ...FILES, '2.bin': NEW_FILES['2.bin'] });
      },
    );

    for (const key of ['none', 'quota after 0']) {
      await t.test(
        `a page keeps its first release, past a stop of the worker (fault: ${key})`,
        async () => {
          const { folder, job } = publish(site, `pinned ${key}`);
          await call('ask', job);
          await call('ask', { key });
          await call('openPage', 'early');
          await call('get', 'early', `${folder}net.json`);
          await stopWorker();
          publish(site, `pinned ${key}`, NEW_FILES);
          await call('ask', job);
          await call('openPage', 'late');
          assert.deepEqual(await textsFor('early', folder), Object.values(FILES));
          assert.deepEqual(await textsFor('late', folder), Object.values(NEW_FILES));
          for (const name of ['early', 'late']) await call('closePage', name);
        },
      );
    }

    await t.test(
      "after 20 deploys, only the current release and a live page's are stored",
      async () => {
        const counts = [];
        for (let number = 0; number < 20; number++) {
          const { folder } = publish(site, 'many', deployment(number));
          await call('ask', { files: [`${folder}a.json`] });
          await call('openPage', number);
          await call('get', number, `${folder}a.json`);
          if (number) await call('closePage', number);
          counts.push(await call('stored', folder));
        }
        // A browser takes a moment to forget a page, so the release before the last may linger.
        let stored = counts.at(-1);
        while (stored > 6) {
          stored = await call('ask', { files: ['/models/many/a.json'] }).then(() =>
            call('stored', '/models/many/'),
          );
        }
        assert.deepEqual([stored, Math.max(...counts) <= 12], [6, true]);
      },
    );

    await t.test('a request can ask for the network, and for a range', async () => {
      const { folder, job } = publish(site, 'modes');
      await call('ask', job);
      publish(site, 'modes', NEW_FILES);
      await call('openPage', 'modes');
      const get = (init) => call('get', 'modes', `${folder}1.bin`, init);
      for (const cache of ['reload', 'no-store']) {
        assert.equal((await get({ cache })).text, NEW_FILES['1.bin']);
      }
      for (const [range, status, text] of [
        ['4-8', 206, 'bytes'],
        ['4-', 206, 'bytes.'],
        ['-2', 206, 's.'],
        ['0-99', 206, 'ten bytes.'],
        ['10-', 416, ''],
      ]) {
        assert.deepEqual(await get({ headers: { range: `bytes=${range}` } }), { status, text });
      }
    });

    await t.test(
      'a model that the job no longer names comes from the network, or else whole from the cache',
      async () => {
        const { folder, job } = publish(site, 'unnamed');
        await call('ask', job);
        await call('ask', publish(site, 'named').job);
        publish(site, 'unnamed', NEW_FILES);
        for (const name of ['online', 'offline']) await call('openPage', name);
        assert.deepEqual(await textsFor('online', folder), Object.values(NEW_FILES));
        assert.deepEqual(await offline(() => textsFor('online', folder, ['1.bin'])), [null]);
        await offline(() => call('get', 'offline', `${folder}net.json`));
        assert.deepEqual(await textsFor('offline', folder, ['1.bin']), [FILES['1.bin']]);
      },
    );

    await t.test('no page gets two releases, whatever the order of events', async () => {
      let mostAtOnce = 0;
      for (const seed of [1, 2, 3, 4]) {
        mostAtOnce = Math.max(mostAtOnce, await interleave(seed, { ...app, stopWorker }));
      }
      assert.ok(mostAtOnce > 1, 'Pages of different releases were open at once.');
    });
  });
}
