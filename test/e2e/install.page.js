// The half of install.test.js that runs in the app's page.
import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { countPrograms } from '../support/spy.js';

const MODELS = [
  { url: '/models/human/emotion.json', shape: [1, 64, 64, 1] },
  { ...CORPUS.esrgan, shape: [1, 12, 12, 3] },
];

/** Runs a graph model and a Layers model once each, and counts the programs linked meanwhile. */
export async function visit(warm) {
  const result = { version: tf.version_core, warnings: [], late: 0, answers: [] };
  for (const spec of MODELS) {
    const model = await load(spec);
    if (warm) {
      result.warnings.push(...(await tfWarmup.warmup(model, { shapes: [spec.shape] })).warnings);
    }
    const { value, programs } = await countPrograms(() => infer(model, sample(spec)));
    result.late += programs;
    result.answers.push(...value.map((values) => [...values]));
  }
  return { ...result, backend: tf.getBackend() };
}
