// One run, in a frame of its own so that TF.js starts afresh. A frame shares its page's thread.
import { CORPUS, infer, load, sample } from '/test/support/corpus.js';

/** Makes each shader new to the browser's and the driver's caches, as on a first visit. */
function defeatShaderCaches() {
  const { prototype } = WebGL2RenderingContext;
  const { shaderSource } = prototype;
  const salt = `${Math.floor(8e6 + 8e6 * Math.random())}.`;
  prototype.shaderSource = function (shader, text) {
    const main = `void main(){first();if(gl_FragCoord.x==${salt})outputColor.x=${salt};}`;
    const salted = `${text.replace(/void main\s*\(/, 'void first(')}\n${main}`;
    shaderSource.call(this, shader, text.includes('outputColor') ? salted : text);
  };
}

window.prepare = async (name) => {
  defeatShaderCaches();
  if (!(await tf.setBackend('webgl'))) throw new Error('This browser has no WebGL.');
  const spec = CORPUS[name];
  const model = await load(spec);
  const input = sample(spec);
  const { gl } = tf.backend().gpgpu;
  const info = gl.getExtension('WEBGL_debug_renderer_info');
  return {
    renderer: gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER),
    warm: (onProgress) =>
      tfWarmup.warmup(model, { shapes: [spec.shape], cache: false, onProgress }),
    infer: () => infer(model, input),
  };
};
