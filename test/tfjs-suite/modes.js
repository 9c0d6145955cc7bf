// The ways to run TF.js's specs. Both Node and the page read this table.

/** As in TF.js's own CI: without these, tensors as small as the specs' would never reach a shader. */
const ON_GPU = { WEBGL_VERSION: 2, WEBGL_CPU_FORWARD: false, WEBGL_SIZE_UPLOAD_UNIFORM: 0 };

const warmup = (work, tf, more) =>
  tfWarmup.warmup(work, { tf, cache: false, priority: 'eager', ...more });

async function bridge(work, tf) {
  const options = { tf, cache: false, priority: 'eager' };
  const { via, warmed } = await tfWarmup.bridge(work, options);
  await warmed;
  if (via !== 'wasm') throw new Error('WASM did not answer.');
}

const QUEUE = { flags: ON_GPU, enter: warmup, holds: true };
const withFlags = (flags) => ({ ...QUEUE, flags: { ...ON_GPU, ...flags } });

/**
 * - `flags` are TF.js's flags for every spec.
 * - `enter(work, tf)` calls the library with a function. Without it the specs run on stock TF.js.
 * - `holds` keeps that call open while the specs run. Otherwise it ends before they start.
 * - `defers` says that misses are queued all the same.
 * - `freshBackends` makes a backend for each `describe`, so that far more draws are cold.
 * - `via` is a second backend that answers.
 * - `browser` is the default for `--browser`.
 */
export const MODES = {
  queue: QUEUE,
  fresh: { ...QUEUE, freshBackends: true },
  deferred: { ...QUEUE, holds: false, defers: true },
  hooks: { flags: ON_GPU, enter: (work, tf) => warmup(work, tf, { deferMisses: false }) },
  'no-packing': withFlags({ WEBGL_PACK: false }),
  'shape-uniforms': withFlags({ WEBGL_USE_SHAPES_UNIFORMS: true }),
  'half-floats': withFlags({ WEBGL_FORCE_F16_TEXTURES: true }),
  'default-flags': { ...QUEUE, flags: {} },
  bridge: { ...QUEUE, enter: bridge, via: 'wasm' },
  swiftshader: { ...QUEUE, browser: 'swiftshader' },
};
