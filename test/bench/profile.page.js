import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { settle, time } from './stopwatch.js';

/** Splits a warm-up's time, by blocking after each link and each draw until the driver is done. */
export async function run(name) {
  const spec = CORPUS[name];
  const model = await load(spec);
  const { prototype } = WebGL2RenderingContext;
  const { linkProgram, drawElements, getProgramParameter, getParameter, readPixels } = prototype;
  const spent = { linkMs: 0, drawMs: 0 };
  const drawMsByProgram = new Map();
  prototype.linkProgram = function (program) {
    const start = performance.now();
    linkProgram.call(this, program);
    getProgramParameter.call(this, program, this.LINK_STATUS);
    spent.linkMs += performance.now() - start;
  };
  prototype.drawElements = function (...args) {
    const start = performance.now();
    drawElements.apply(this, args);
    readPixels.call(this, 0, 0, 1, 1, this.RGBA, this.FLOAT, new Float32Array(4));
    const [program, ms] = [
      getParameter.call(this, this.CURRENT_PROGRAM),
      performance.now() - start,
    ];
    drawMsByProgram.set(program, (drawMsByProgram.get(program) ?? 0) + ms);
    spent.drawMs += ms;
  };
  await settle();
  const options = { shapes: [spec.shape], priority: 'eager', key: name };
  const { timings } = await tfWarmup.warmup(model, options);
  Object.assign(prototype, { linkProgram, drawElements });
  const input = sample(spec);
  const first = await time(() => infer(model, input));

  const { gl } = tf.backend().gpgpu;
  const { programs } = await tfWarmup.exportManifest(name);
  let convolutionMs = 0;
  for (const [program, ms] of drawMsByProgram) {
    const sources = gl.getAttachedShaders(program).map((shader) => gl.getShaderSource(shader));
    const { kernel } = programs.find(({ source }) => sources.includes(source));
    if (/Conv|MatMul/.test(kernel)) convolutionMs += ms;
  }
  return {
    ...spent,
    programs: programs.length,
    restMs: timings.totalMs - spent.linkMs - spent.drawMs,
    firstMs: first.ms,
    convolutionMs,
  };
}
