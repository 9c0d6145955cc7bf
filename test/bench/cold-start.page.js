import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { median, settle, time, watch } from './stopwatch.js';

const STEADY_PAIRS = 11;

/** TF.js's documented way to compile ahead of the first inference. */
async function recipe(model, spec) {
  tf.env().set('ENGINE_COMPILE_ONLY', true);
  const input = tf.zeros(spec.shape, spec.dtype);
  const outputs = model.predict(input);
  tf.env().set('ENGINE_COMPILE_ONLY', false);
  await tf.backend().checkCompileCompletionAsync();
  tf.backend().getUniformLocations();
  tf.dispose([input, outputs]);
}

const ours = (options) => (model, spec) =>
  tfWarmup.warmup(model, { shapes: [spec.shape], ...options });

const METHODS = {
  plain: () => {},
  recipe,
  'recipe+uniforms': recipe,
  warmup: ours({}),
  'warmup eager': ours({ priority: 'eager' }),
  'warmup stock shaders': ours({ priority: 'eager', genericShaders: false }),
};

/** Warms the model in this page, and gives a function that times one inference. */
export async function contender(name) {
  const spec = CORPUS[name];
  const model = await load(spec);
  await tfWarmup.warmup(model, { shapes: [spec.shape], cache: false });
  return () => timeInference(model, spec);
}

async function timeInference(model, spec) {
  const input = sample(spec);
  return (await time(() => infer(model, input))).ms;
}

/** Our steady time over stock's. They take turns, so that the machine's drift falls on both. */
async function steadyRatio(name, stock) {
  const frame = Object.assign(document.createElement('iframe'), { src: location.href });
  await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
  const module = await frame.contentWindow.eval(`import(${JSON.stringify(import.meta.url)})`);
  const warmed = await module.contender(name);
  const ratios = [];
  for (let i = 0; i < STEADY_PAIRS; i++) ratios.push((await warmed()) / (await stock()));
  return median(ratios);
}

export async function run(name, method) {
  const spec = CORPUS[name];
  if (method === 'recipe+uniforms') tf.env().set('WEBGL_USE_SHAPES_UNIFORMS', true);
  if (!(await tf.setBackend('webgl'))) throw new Error('This browser has no WebGL.');
  const model = await load(spec);
  const tensors = tf.memory().numTensors;
  const input = sample(spec);
  await settle();

  let first, report;
  const whole = await watch(async () => {
    report = await METHODS[method](model, spec);
    first = await time(() => infer(model, input));
  });
  const { numTensors, numBytesInGPUAllocated } = tf.memory();
  const steady = [];
  for (let i = 0; i < 5; i++) steady.push(await timeInference(model, spec));
  const bytes = await new Blob(first.value).arrayBuffer();
  return {
    firstResultMs: whole.ms,
    firstMs: first.ms,
    steadyMs: median(steady),
    freezeMs: whole.freezeMs,
    frameGapMs: whole.frameGapMs,
    programs: whole.programs,
    firstPrograms: first.programs,
    gpuMB: numBytesInGPUAllocated / 2 ** 20,
    leaked: numTensors - tensors,
    warnings: report?.warnings.length,
    steadyRatio:
      method === 'plain' ? await steadyRatio(name, () => timeInference(model, spec)) : undefined,
    answer: new Uint32Array(await crypto.subtle.digest('SHA-256', bytes)).join(),
  };
}
