// Whole uses of the library, for frames and workers that bring their own TF.js.
import { useBackend } from './backends.js';
import { CORPUS, infer, load, sample } from './corpus.js';
import { CONV_INPUT, convNet } from './models.js';
import { countPrograms } from './spy.js';

async function setUp({ backend = 'webgl', flags = {}, model: name }) {
  for (const [flag, value] of Object.entries(flags)) tf.env().set(flag, value);
  await useBackend(backend);
  return name ? [await load(CORPUS[name]), CORPUS[name]] : [convNet(), CONV_INPUT];
}

export async function stock(settings) {
  const [model, spec] = await setUp(settings);
  return infer(model, sample(spec));
}

export async function warmed(settings, options = {}) {
  const [model, spec] = await setUp(settings);
  const tensors = tf.memory().numTensors;
  const report = await tfWarmup.warmup(model, { cache: false, ...options });
  const first = await countPrograms(() => infer(model, sample(spec)));
  return {
    report,
    answers: first.value,
    late: first.programs,
    leaked: tf.memory().numTensors - tensors,
  };
}

export async function prewarmThenWarm(settings, manifest) {
  const [model] = await setUp(settings);
  const replayed = await countPrograms(() => tfWarmup.prewarm({ manifest }));
  const warming = await countPrograms(() => tfWarmup.warmup(model, { cache: false }));
  return { replayed: replayed.programs, late: warming.programs };
}

export const prewarm = (options) => tfWarmup.prewarm(options);

/** Two copies of TF.js with an engine each, as when a library bundles its own. */
export async function withOtherCopy() {
  const { loadScript } = await import('./spy.js');
  const first = tf;
  delete globalThis._tfengine;
  delete globalThis._tfGlobals;
  globalThis.tf = undefined;
  await loadScript('/node_modules/tfjs-4.1/dist/tf.min.js');
  const second = tf;
  const [model, input] = [convNet(), sample(CONV_INPUT)];
  globalThis.tf = first;
  const report = await tfWarmup.warmup(model, { tf: second, cache: false });
  const late = await countPrograms(() => model.predict(input).data());
  return { report, late: late.programs, firstCopyUsed: !!first.engine().backendInstance };
}

/** Gives the shaders that a first op gets, and what a later warm-up does with the store. */
export async function installFirst(isRestored) {
  const { loadScript } = await import('./spy.js');
  tfWarmup.install({ cache: false });
  if (isRestored) await tfWarmup.restore();
  await loadScript('/node_modules/@tensorflow/tfjs/dist/tf.min.js');
  const sine = () =>
    sample({ shape: [200] })
      .sin()
      .data();
  await sine();
  const { shaders } = tfWarmup.stats();
  await tfWarmup.clearCache();
  return [shaders, (await tfWarmup.warmup(sine)).cache];
}
