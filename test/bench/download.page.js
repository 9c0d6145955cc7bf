import { useBackend } from '../support/backends.js';
import { CORPUS, FACERES, infer, load, sample } from '../support/corpus.js';
import { TF, WARMUP } from '../support/frame.js';
import { loadScript } from '../support/spy.js';
import { METHODS } from './methods.js';
import { settle, time, watch } from './stopwatch.js';

/** Each downloads what it needs, and gives the model, ready for its first inference. */
const STARTS = {
  async wasm(spec) {
    await useBackend('wasm');
    return load(spec);
  },
  async 'compile-only'(spec) {
    const model = await load(spec);
    await METHODS['compile-only'].prepare(model, spec);
    return model;
  },
  async warmup(spec) {
    await loadScript(WARMUP);
    return (await tfWarmup.warmup(load(spec), { shapes: [spec.shape] })).value;
  },
};

export async function run(name, method) {
  const spec = CORPUS[name] ?? FACERES;
  await loadScript(TF);
  await useBackend('webgl');
  const input = sample(spec);
  await settle();
  let first;
  const { ms, freezeMs, programs } = await watch(async () => {
    const model = await STARTS[method](spec);
    first = await time(() => infer(model, input));
  });
  return {
    firstResultMs: ms,
    freezeMs,
    programs,
    firstMs: first.ms,
    firstPrograms: first.programs,
  };
}
