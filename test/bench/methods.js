// The ways to reach a first result that the benchmark compares. Node reads this table to plan a
// run, and the page reads it to carry one out.

/** TF.js's documented way to compile ahead of the first inference. */
async function compileOnly(model, spec) {
  const isWebgl = tf.getBackend() === 'webgl';
  const flag = isWebgl ? 'ENGINE_COMPILE_ONLY' : 'WEBGPU_ENGINE_COMPILE_ONLY';
  tf.env().set(flag, true);
  const input = tf.zeros(spec.shape, spec.dtype);
  const outputs = model.predict(input);
  tf.env().set(flag, false);
  await tf.backend().checkCompileCompletionAsync();
  if (isWebgl) tf.backend().getUniformLocations();
  tf.dispose([input, outputs]);
}

const warmupWith = (options) => (model, spec) =>
  tfWarmup.warmup(model, { shapes: [spec.shape], ...options });

/**
 * Every field is optional.
 * - `prepare(model, spec)` is timed, and runs between loading and the first inference.
 * - `registers` names a backend to register but not start, and `flags` are set before any starts.
 * - `baseline` marks a method without this library. Each of the others is compared with it.
 * - `slow` marks a first visit that takes so long that `--slow-runs` counts it.
 */
export const METHODS = {
  plain: { baseline: true, slow: true },
  'compile-only': { baseline: true, slow: true, prepare: compileOnly },
  'compile-only+uniforms': {
    baseline: true,
    slow: true,
    prepare: compileOnly,
    flags: { WEBGL_USE_SHAPES_UNIFORMS: true },
  },
  warmup: { prepare: warmupWith({}) },
  // Only the suites that start their clock with the page have this.
  install: {},
  // Both count WASM's start-up, but not the loading of its script.
  wasm: { baseline: true, registers: 'wasm', prepare: () => tf.setBackend('wasm') },
  bridge: {
    registers: 'wasm',
    prepare: (model, spec) => tfWarmup.bridge(model, { shapes: [spec.shape] }),
  },
  // The bridge's suite has these serve frames until the hand-over.
  'a tight loop': { slow: true },
  'a video': { slow: true },
  'warmup eager': { prepare: warmupWith({ priority: 'eager' }) },
  'warmup stock shaders': { slow: true, prepare: warmupWith({ genericShaders: false }) },
};
