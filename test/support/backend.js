import { loseContexts } from './contexts.js';
import { until } from './wait.js';

const factories = new WeakMap();

/**
 * What makes a WebGL backend for the page's copy of TF.js. Older copies do not export the class, but
 * their own factory makes a new context too, once the last one is lost.
 */
function webglFactory() {
  if (tf.MathBackendWebGL) return () => new tf.MathBackendWebGL(document.createElement('canvas'));
  if (!factories.has(tf)) factories.set(tf, tf.findBackendFactory('webgl'));
  return factories.get(tf);
}

export const gl = () => tf.backend().gpgpu.gl;

export function dropBackend(name = 'webgl') {
  const backend = tf.engine().registry[name];
  if (!backend) return;
  tf.removeBackend(name);
  backend.gpgpu?.gl.getExtension('WEBGL_lose_context')?.loseContext();
}

/** A new WebGL backend on a new context, with only `flags` set. A browser without WebGL fails here. */
export async function freshBackend(flags = {}) {
  const factory = webglFactory();
  tf.disposeVariables();
  dropBackend();
  await tfWarmup.restore();
  loseContexts();
  tf.env().reset();
  tf.env().setFlags({ PROD: true, ...flags });
  if (!tf.findBackendFactory('webgl')) tf.registerBackend('webgl', factory, 2);
  tf.engine().registryFactory.webgl.factory = factory;
  if (!(await tf.setBackend('webgl'))) throw new Error('This browser has no WebGL.');
}

/** What `work` gives on a backend that we never touched. A fresh backend is active afterwards. */
export async function onStock(work, flags) {
  await freshBackend(flags);
  const result = await work();
  await freshBackend(flags);
  return result;
}

export async function onCpu(work) {
  const name = tf.getBackend();
  await tf.setBackend('cpu');
  try {
    return await work();
  } finally {
    await tf.setBackend(name);
  }
}

/** Gives every spec a fresh backend and an empty store. */
export function isolateSpecs() {
  beforeEach(async () => {
    await freshBackend();
    await tfWarmup.clearCache();
  });
}

/** The tensors, the backend's data and the textures that are in use. */
export function inUse() {
  const backend = tf.backend();
  return [
    tf.memory().numTensors,
    backend.numDataIds(),
    backend.textureManager?.getNumUsedTextures(),
  ];
}

/**
 * For after a call that failed: expects the tensors and data of `before`. TF.js frees a tensor's data
 * only when its read ends, and the call's own read may end after the call.
 */
export async function expectFreed(before) {
  expect(inUse()[0]).toBe(before[0]);
  await until(() => inUse()[1] <= before[1]);
  expect(inUse()[1]).toBe(before[1]);
}

/** Whether any of our hooks is on the GL context. */
export const isContextHooked = () => Object.keys(gl()).length > 0;

/** Calls `listener` before each call of a WebGL 2 method, until the spec ends. */
export function onGl(name, listener) {
  const original = WebGL2RenderingContext.prototype[name];
  return spyOn(WebGL2RenderingContext.prototype, name).and.callFake(function (...args) {
    listener?.(...args);
    return original.apply(this, args);
  });
}

/**
 * Keeps every fence from signalling until the result is called. No warm-up can end meanwhile, however
 * fast the driver is.
 */
export function holdFences() {
  const { prototype } = WebGL2RenderingContext;
  const poll = spyOn(prototype, 'clientWaitSync').and.returnValue(prototype.TIMEOUT_EXPIRED);
  return () => void poll.and.callThrough();
}

/** Makes the driver refuse each shader that matches, until the spec ends. */
export const spoilShaders = (matching) =>
  rewriteShaders((text) => (matching.test(text) ? `${text} nonsense` : text));

/** Makes the driver rewrite each shader's text, until the spec ends. */
export function rewriteShaders(rewrite) {
  const { prototype } = WebGL2RenderingContext;
  const { shaderSource } = prototype;
  return spyOn(prototype, 'shaderSource').and.callFake(function (shader, text) {
    shaderSource.call(this, shader, rewrite(text));
  });
}

/** Makes the driver run `code` at the end of each fragment shader that matches. */
export const changeOutputs = (matching, code) =>
  rewriteShaders((text) =>
    matching.test(text) && text.includes('outputColor')
      ? `${text.replace('void main', 'void sound')}\nvoid main(){sound();${code}}`
      : text,
  );

/** Makes the driver skip each draw for whose fragment shader `fails` is true. */
export function failDraws(fails) {
  const { prototype } = WebGL2RenderingContext;
  const { drawElements } = prototype;
  return spyOn(prototype, 'drawElements').and.callFake(function (...args) {
    const shaders = this.getAttachedShaders(this.getParameter(this.CURRENT_PROGRAM));
    const text = shaders.map((shader) => this.getShaderSource(shader)).join();
    if (!fails(text)) drawElements.apply(this, args);
  });
}

export const COMPLETION_STATUS = 0x91b1;

/** Makes the driver offer parallel links, or not, until the spec ends. Where it has none, a link is done at once. */
export function linkInParallel(isOffered) {
  const { prototype } = WebGL2RenderingContext;
  const { getExtension } = prototype;
  spyOn(prototype, 'getExtension').and.callFake(function (name) {
    const extension = getExtension.call(this, name);
    if (name !== 'KHR_parallel_shader_compile') return extension;
    return isOffered ? (extension ?? { COMPLETION_STATUS_KHR: COMPLETION_STATUS }) : null;
  });
}
