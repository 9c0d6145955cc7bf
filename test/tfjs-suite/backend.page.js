import * as tf from '@tensorflow/tfjs-core';

/** TF.js finds these out with GL calls, which would force the queue in the middle of a spec. */
const CAPABILITIES = [
  'WEBGL_MAX_TEXTURE_SIZE',
  'WEBGL_MAX_TEXTURES_IN_SHADER',
  'WEBGL_DISJOINT_QUERY_TIMER_EXTENSION_VERSION',
  'WEBGL_RENDER_FLOAT32_CAPABLE',
  'WEBGL_DOWNLOAD_FLOAT_ENABLED',
  'WEBGL_FENCE_API_ENABLED',
];

/** Makes a backend outlive `engine.reset()`, which TF.js calls around each `describe`. */
function keep(name, make) {
  const engine = tf.engine();
  let kept;
  engine.registryFactory[name].factory = () => (kept && !kept.disposed ? kept : (kept = make()));

  const { reset } = engine;
  engine.reset = () => {
    if (engine.registry[name] === kept) delete engine.registry[name];
    reset.call(engine);
  };
}

/**
 * Our programs belong to the WebGL backend, and linking them again each time is most of a run's
 * cost. Gives the flags that a reset would otherwise make TF.js find out again.
 */
export function keepBackend(flags) {
  keep('webgl', tf.findBackendFactory('webgl'));
  tf.env().setFlags({ ...flags });
  return Object.fromEntries(CAPABILITIES.map((name) => [name, tf.env().get(name)]));
}

/** Registers the WASM backend, and loads it once for all the specs. */
export async function keepWasm() {
  const { setWasmPaths } = await import('@tensorflow/tfjs-backend-wasm');
  setWasmPaths('/node_modules/@tensorflow/tfjs-backend-wasm/dist/');
  const wasm = await tf.findBackendFactory('wasm')();
  keep('wasm', () => wasm);
}

/** The active backend, if it is WebGL. Some specs put one of their own in its place. */
export function activeWebgl() {
  const backend = tf.engine().backendInstance;
  return backend?.gpgpu ? backend : undefined;
}
