import { loadScript } from './spy.js';

/** Loads the script of a backend that `tf.min.js` lacks. */
export async function registerBackend(name) {
  if (tf.findBackendFactory(name)) return;
  const folder = `/node_modules/@tensorflow/tfjs-backend-${name}/dist/`;
  await loadScript(`${folder}tf-backend-${name}.min.js`);
  if (name === 'wasm') tf.wasm.setWasmPaths(folder);
}

export async function useBackend(name) {
  await registerBackend(name);
  if (!(await tf.setBackend(name))) throw new Error(`This browser has no ${name} backend.`);
}
