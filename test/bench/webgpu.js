import { withProfile } from '../../scripts/launch.js';
import { CORPUS } from '../support/corpus.js';
import { workerScript } from '../support/service-worker.js';
import { geomean, table } from './table.js';

export const ABOUT =
  'First visits on WebGPU, in Chromium on SwiftShader, on new profiles and timed from the start of a download ' +
  'at 20 Mbit/s: plain, with `warmup`, with `install`, with a shipped manifest, and after a service worker has ' +
  'created its pipelines. The worker caches no files here. Each ratio is how many times sooner than plain.';

const manifest = '/manifest.json';
const CASES = {
  plain: 'plain',
  warmup: 'warmup',
  install: 'install',
  manifest: 'manifest',
  worker: 'manifest',
};

export const cells = ({ models = Object.keys(CORPUS) }) =>
  models.map((model) => ({ browser: 'swiftshader', model }));

export async function measure({ browser, model }, visit, { site, visitIn }) {
  site.files[manifest] = JSON.stringify(await visit('race', 'record', model, true));
  site.files['/sw.js'] = workerScript({ install: { manifest, timeoutMs: 120_000 } });
  site.bytesPerSecond = 20e6 / 8;
  const row = {};
  for (const [name, method] of Object.entries(CASES)) {
    const { results, freezeMs, readyMs } = await withProfile(browser, async (profile) => {
      if (name === 'worker') await visitIn(profile)('race', 'installWorker');
      return visitIn(profile)('race', 'run', model, method, { webgpu: true });
    });
    Object.assign(row, {
      [name]: results[0],
      [`${name} readyMs`]: readyMs,
      [`${name} freezeMs`]: freezeMs,
    });
  }
  return row;
}

export function report(rows) {
  const names = Object.keys(CASES).slice(1);
  const gainsOf = (gain) => Object.fromEntries(names.map((name) => [name, gain(name)]));
  const lines = rows.map((row) => ({ ...row, ...gainsOf((name) => row.plain / row[name]) }));
  const mean = {
    model: 'Geometric mean',
    ...gainsOf((name) => geomean(lines.map((it) => it[name]))),
  };
  return [
    table([...lines, mean], {
      model: 'Model',
      plain: "Plain's first result",
      warmup: '`warmup`',
      install: '`install`',
      manifest: 'With a manifest',
      worker: 'After a worker',
    }),
  ];
}
