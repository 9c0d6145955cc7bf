import { registerBackend, useBackend } from '../support/backends.js';
import { infer, load, MODELS, sample } from '../support/corpus.js';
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
 * One visit: loads a model and loops until `least` results have come, `seconds` have passed since the
 * start, and `loopSeconds` since the first result. Gives when each result came, by a clock that starts
 * before the backend.
 */
export async function run(
  name,
  method,
  { seconds = 0, loopSeconds = 0, least = 1, lingerMs = 0, webgpu = false },
) {
  const spec = MODELS[name];
  if (webgpu) await registerBackend('webgpu');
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
  };
  ({ freezeMs: figures.freezeMs } = await watch(async () => {
    report = await STARTS[method](spec);
    figures.readyMs = since();
    await frame();
  }));
  const endMs = Math.max(1000 * seconds, figures.results[0] + 1000 * loopSeconds);
  while (since() < endMs || figures.results.length < least) await frame();
  await sleep(lingerMs);
  const { specialised, programs } = tfWarmup.stats();
  return { ...figures, specialised, programs, loadMs: report.timings?.loadMs ?? figures.readyMs };
}

export async function record(name, webgpu = false) {
  if (webgpu) await useBackend('webgpu');
  await warm(MODELS[name], { key: 'race' });
  return tfWarmup.exportManifest('race');
}

export const installWorker = () => register('/sw.js');
