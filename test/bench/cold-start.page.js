import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { median, settle, time, watch } from './stopwatch.js';

const STEADY_RUNS = 9;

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
  for (let i = 0; i < STEADY_RUNS; i++) {
    const next = sample(spec, i);
    steady.push((await time(() => infer(model, next))).ms);
  }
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
    warnings: report?.warnings,
    answer: new Uint32Array(await crypto.subtle.digest('SHA-256', bytes)).join(),
  };
}
