// One run, in a frame of its own so that TF.js starts afresh. A frame shares its page's thread.
import { infer, load } from '/test/support/corpus.js';

/**
 * Makes each shader new to the browser's and the driver's caches, as on a first visit. The text
 * changes only on its way into GL, after the library has tuned it for the driver. No pixel has the
 * salt as its coordinate, so no answer changes.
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

function rendererOf(gl) {
  const info = gl.getExtension('WEBGL_debug_renderer_info');
  return gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
}

/** Loads a model, and gives the calls that the runs are made of. `values` is its input. */
window.prepare = async (spec, values) => {
  defeatShaderCaches();
  tf.wasm.setWasmPaths('/node_modules/@tensorflow/tfjs-backend-wasm/dist/');
  if (!(await tf.setBackend('webgl'))) throw new Error('This browser has no WebGL.');
  const model = await load(spec);
  const options = { shapes: [spec.shape], cache: false };
  return {
    renderer: rendererOf(tf.backend().gpgpu.gl),
    tfjs: tf.version.tfjs,
    warmup: () => tfWarmup.warmup(model, options),
    bridge: () => tfWarmup.bridge(model, options),
    infer: () => infer(model, tf.tensor(Float32Array.from(values), spec.shape, spec.dtype)),
  };
};
