import { CORPUS } from '../support/corpus.js';
import { workerScript } from '../support/service-worker.js';
import { withProfile } from '../../scripts/launch.js';
import { median } from './stopwatch.js';
import { table } from './table.js';

export const ABOUT =
  'First visits on new profiles, timed from the start of the page: with `warmup` alone, with a shipped ' +
  'manifest, after a service worker has prewarmed that manifest, and awaiting `report.specialised`.';

const manifest = '/manifest.json';

export const cells = ({ browsers, models = ['blazeface', 'facemesh'] }) =>
  browsers.flatMap((browser) => models.map((model) => ({ browser, model })));

export async function measure({ browser, model }, visit, { site, visitIn }) {
  site.files[manifest] = JSON.stringify(await visit('race', 'record', model));
  const install = { manifest, files: [CORPUS[model].url], timeoutMs: 120_000 };
  site.files['/sw.js'] = workerScript({ install });
  const row = {};
  for (const [name, method] of CASES) {
    const { results, readyMs } = await withProfile(browser, async (profile) => {
      if (name === 'service worker') await visitIn(profile)('race', 'installWorker');
      return visitIn(profile)('race', 'run', model, method, { least: 10 });
    });
    const frames = results.map((ms, index) => ms - (results[index - 1] ?? readyMs));
    row[`${name} firstMs`] = results[0];
    row[`${name} tenthMs`] = results[9];
    row[`${name} inferenceMs`] = frames[0];
    row[`${name} frameMs`] = median(frames.slice(1));
  }
  return row;
}

const CASES = [
  ['warmup', 'warmup'],
  ['manifest', 'manifest'],
  ['service worker', 'manifest'],
  ['specialised', 'specialised'],
];

const COLUMNS = {
  firstMs: 'First result',
  tenthMs: '10th',
  inferenceMs: 'First inference',
  frameMs: 'Next frames',
};

export const report = (rows) => [
  table(
    rows.flatMap((row) =>
      CASES.map(([name]) => ({
        ...row,
        name,
        ...Object.fromEntries(
          Object.keys(COLUMNS).map((field) => [field, row[`${name} ${field}`]]),
        ),
      })),
    ),
    { browser: 'Browser', model: 'Model', name: 'With', ...COLUMNS },
  ),
];
