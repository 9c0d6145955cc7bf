import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { register } from '../support/visit.page.js';
import { sleep } from '../support/spy.js';
import { settle, watch } from './stopwatch.js';

const options = (spec) => ({ shapes: [spec.shape] });

/** Each starts the backend and the download, and gives the model. */
const STARTS = {
  plain: async (spec) => (await Promise.all([load(spec), tf.ready()]))[0],
  warmup: async (spec) => (await tfWarmup.warmup(load(spec), options(spec))).value,
  install: (spec) => (tfWarmup.install(), STARTS.plain(spec)),
  manifest: async (spec) =>
    (await tfWarmup.warmup(load(spec), { ...options(spec), manifest: '/manifest.json' })).value,
  async specialised(spec) {
    const { value, specialised } = await tfWarmup.warmup(load(spec), options(spec));
    await specialised;
    return value;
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
  let model;
  const frame = async () => {
    await infer(model, tf.tensor(values, spec.shape));
    figures.results.push(since());
    const share = method === 'plain' ? 0 : tfWarmup.stats().specialised;
    if (share > 0.97) figures.settledMs ??= since();
  };
  ({ freezeMs: figures.freezeMs } = await watch(async () => {
    model = await STARTS[method](spec);
    figures.readyMs = since();
    await frame();
  }));
  while (since() < 1000 * seconds || figures.results.length < least) await frame();
  await sleep(lingerMs);
  return { ...figures, start };
}

export async function record(name) {
  await tfWarmup.warmup(load(CORPUS[name]), { ...options(CORPUS[name]), key: 'race' });
  return tfWarmup.exportManifest('race');
}

export async function installWorker() {
  await register('/sw.js');
}
