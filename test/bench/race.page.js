import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { sleep } from '../support/spy.js';
import { register } from '../support/visit.page.js';
import { settle, watch } from './stopwatch.js';

const warm = (spec, options) => tfWarmup.warmup(load(spec), { shapes: [spec.shape], ...options });

/** Each starts the backend and the download, and gives the model as `value`. */
const STARTS = {
  plain: async (spec) => ({ value: (await Promise.all([load(spec), tf.ready()]))[0] }),
  warmup: warm,
  install: (spec) => (tfWarmup.install(), STARTS.plain(spec)),
  manifest: (spec) => warm(spec, { manifest: '/manifest.json' }),
  async specialised(spec) {
    const report = await warm(spec);
    await report.specialised;
    return report;
  },
};

/**
 * One visit: loads a model and loops until `seconds` have passed and `least` results have come. Gives
 * when each came, by a clock that starts before the backend.
 */
export async function run(name, method, { seconds = 0, least = 1, lingerMs = 0 }) {
  const spec = CORPUS[name];
  await tf.setBackend('cpu');
  const values = sample(spec).dataSync();
  tf.removeBackend('cpu');
  await settle();
  const start = performance.now();
  const since = () => performance.now() - start;
  const figures = { results: [] };
  let report;
  const frame = async () => {
    await infer(report.value, tf.tensor(values, spec.shape));
    figures.results.push(since());
    if (method !== 'plain' && tfWarmup.stats().specialised > 0.95) figures.settledMs ??= since();
  };
  ({ freezeMs: figures.freezeMs } = await watch(async () => {
    report = await STARTS[method](spec);
    figures.readyMs = since();
    await frame();
  }));
  while (since() < 1000 * seconds || figures.results.length < least) await frame();
  if (lingerMs) await report.specialised;
  await sleep(lingerMs);
  return { ...figures, start, loadMs: report.timings?.loadMs ?? figures.readyMs };
}

export async function record(name) {
  await warm(CORPUS[name], { key: 'race' });
  return tfWarmup.exportManifest('race');
}

export const installWorker = () => register('/sw.js');
