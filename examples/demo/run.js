// One run, in a frame of its own so that TF.js starts afresh. A frame shares its page's thread.
import { FAMILIES } from './families.js';

/**
 * Makes each shader new to the browser's and the driver's caches, as on a first visit.
 * No pixel has the salt as its coordinate, so no answer changes.
 */
function defeatShaderCaches() {
  const { prototype } = WebGL2RenderingContext;
  const { shaderSource } = prototype;
  const salt = `${Math.floor(8e6 + 8e6 * Math.random())}.0`;
  const main = `void main() {
    unsalted();
    if (gl_FragCoord.x == ${salt}) outputColor.x = ${salt};
  }`;
  prototype.shaderSource = function (shader, text) {
    const salted = `${text.replace(/\bvoid main\s*\(/, 'void unsalted(')}\n${main}`;
    shaderSource.call(this, shader, text.includes('outputColor') ? salted : text);
  };
}

async function startWebgl() {
  if (!(await tf.setBackend('webgl'))) throw new Error('This browser has no WebGL.');
}

async function read(work) {
  const outputs = [tf.tidy(work)].flat();
  const values = await Promise.all(outputs.map((output) => output.data()));
  tf.dispose(outputs);
  return values;
}

/** Loads a model, and gives the calls that the runs are made of. `values` is its input. */
window.prepare = async ({ url, layers, shape }, values) => {
  defeatShaderCaches();
  tf.wasm.setWasmPaths('lib/');
  await startWebgl();
  const model = await (layers ? tf.loadLayersModel(url) : tf.loadGraphModel(url));
  const options = { shapes: [shape], cache: false };
  return {
    warmup: () => tfWarmup.warmup(model, options),
    bridge: () => tfWarmup.bridge(model, options),
    infer: () => read(() => model.predict(tf.tensor(Float32Array.from(values), shape))),
  };
};

/** Gives, for each family, a function that runs its op some times over and reads the last result. */
window.prepareFamilies = async () => {
  await startWebgl();
  let seed = 0;
  const of = (...shape) => tf.randomUniform(shape, -1, 1, 'float32', ++seed);
  return Object.entries(FAMILIES).map(([name, make]) => {
    const op = make(of);
    const run = (times) =>
      read(() => {
        for (let count = 1; count < times; count++) op().dispose();
        return op();
      });
    return { name, run };
  });
};
