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

/**
 * Makes the WebGL backend outlive `engine.reset()`, which TF.js calls around each `describe`. Our
 * programs belong to the backend, and linking them again each time is most of a run's cost.
 * Gives the flags that a reset would otherwise make TF.js find out again.
 */
export function keepBackend(flags) {
  const engine = tf.engine();
  const entry = engine.registryFactory.webgl;
  const { factory } = entry;
  let kept;
  entry.factory = () => (kept && !kept.disposed ? kept : (kept = factory()));

  const { reset } = engine;
  engine.reset = () => {
    if (engine.registry.webgl === kept) delete engine.registry.webgl;
    reset.call(engine);
  };

  tf.env().setFlags({ ...flags });
  return Object.fromEntries(CAPABILITIES.map((name) => [name, tf.env().get(name)]));
}

/** The active backend, if it is WebGL. Some specs put one of their own in its place. */
export function activeWebgl() {
  const backend = tf.engine().backendInstance;
  return backend?.gpgpu ? backend : undefined;
}
