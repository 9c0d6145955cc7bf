import { withProfile } from '../../scripts/launch.js';
import { fileFor } from '../../scripts/serve.js';
import { CORPUS } from '../support/corpus.js';
import { workerScript } from '../support/service-worker.js';
import { geomean, table } from './table.js';

export const ABOUT =
  'What a manifest gains: with no driver cache, during a slow download, and from a service worker.';

const key = 'bench';
const manifest = '/manifest.json';

export function cells({ browsers, models = ['blazeface', 'movenet', 'mobilenet'] }) {
  return browsers.flatMap((browser) => models.map((model) => ({ browser, model })));
}

async function modelBytes(url) {
  const json = await fileFor(url);
  const shards = JSON.parse(json).weightsManifest.flatMap(({ paths }) => paths);
  const files = await Promise.all(shards.map((path) => fileFor(url.replace(/[^/]*$/, path))));
  return [json, ...files].reduce((sum, { length }) => sum + length, 0);
}

export async function measure({ browser, model }, _, { site, visitIn }) {
  const { url } = CORPUS[model];
  /** Runs visits on a new machine. */
  const anew = (use, driverCache = true) =>
    withProfile(
      browser,
      (profile) => use((...call) => visitIn(profile)('replay', ...call), profile),
      { driverCache },
    );
  const row = {};
  let compileMs;

  await anew(async (call, profile) => {
    const first = await call('visit', model, { key });
    compileMs = first.afterLoadMs;
    site.files[manifest] = JSON.stringify(await call('exportManifest', key));
    await profile.quit();
    row.return_off_without = (await call('visit', model, { cache: false })).afterLoadMs;
    await profile.quit();
    row.return_off_with = (await call('visit', model, { key, prewarmed: true })).afterLoadMs;
  }, false);

  const plain = await anew((call) => call('visit', model, { plain: true }));
  site.files['/sw.js'] = workerScript({ install: { manifest, files: [url] } });
  for (const state of ['on', 'off']) {
    row[`worker_${state}_without`] = plain.totalMs;
    row[`worker_${state}_with`] = await anew(async (call) => {
      await call('install');
      return (await call('visit', model, { manifest, overlap: true })).totalMs;
    }, state === 'on');
  }

  site.bytesPerSecond = (1000 * (await modelBytes(url))) / compileMs;
  row.download_on_without = (await anew((call) => call('visit', model, {}))).totalMs;
  row.download_on_with = (
    await anew((call) => call('visit', model, { manifest, overlap: true }))
  ).totalMs;

  if (model === 'blazeface') {
    await anew(async (call) => {
      const replay = (copies) => call('replayCopies', JSON.parse(site.files[manifest]), copies);
      row.growth = (await replay(10)) / (await replay(1));
    });
  }
  return row;
}

const CASES = {
  return_off: 'return visit, driver cache off',
  download_on: 'first visit, slow download',
  worker_on: 'service worker',
  worker_off: 'service worker, driver cache off',
};

export function report(rows) {
  const lines = [...new Set(rows.map(({ browser }) => browser))].flatMap((browser) =>
    Object.entries(CASES).map(([name, label]) => {
      const pairs = rows
        .filter((row) => row.browser === browser)
        .map((row) => [row.model, row[`${name}_without`], row[`${name}_with`]]);
      const times = Object.fromEntries(
        pairs.map(([model, without, replayed]) => [
          model,
          `${Math.round(without)} → ${Math.round(replayed)}`,
        ]),
      );
      return {
        browser,
        label,
        gain: geomean(pairs.map(([, without, replayed]) => without / replayed)),
        ...times,
      };
    }),
  );
  const models = Object.fromEntries(rows.map(({ model }) => [model, model]));
  return [
    table(lines, { browser: 'Browser', label: 'Case', gain: 'Gain', ...models }),
    table(
      rows.filter(({ growth }) => growth),
      { browser: 'Browser', growth: 'Replay time of 10x the programs / 1x' },
    ),
  ];
}
