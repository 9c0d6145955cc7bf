// The results in words and numbers.
import { REVISION } from '/dist/esm/warmup/glsl/revision.js';

export const FIGURES = {
  'First result': ({ first }) => first.atMs,
  'Longest freeze': ({ freezeMs }) => freezeMs,
  'First GPU result': ({ gpu }) => gpu.atMs,
  'That inference took': ({ gpu }) => gpu.tookMs,
};

export const duration = (ms) =>
  ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;

export function describeRenderer(renderer) {
  const isSoftware = /llvmpipe|softpipe|swiftshader|software|basic render/i.test(renderer);
  const caution = isSoftware ? ' This is software GL: a real GPU will give other figures.' : '';
  return `Renderer: ${renderer}.${caution}`;
}

function largestDifference(answer, other) {
  const inOutput = (values, output) =>
    values.reduce((most, x, i) => Math.max(most, Math.abs(x - other.outputs[output][i])), 0);
  return Math.max(...answer.outputs.map(inOutput));
}

/** Compares every answer with the cold run's, which is plain TF.js's. */
export function describeAnswers([cold, warmed, bridged]) {
  const onGpu = Math.max(...[warmed, bridged].map(({ gpu }) => largestDifference(cold.gpu, gpu)));
  const early = largestDifference(cold.gpu, bridged.first);
  const differ = (by) => (by === 0 ? 'are identical' : `differ by at most ${by.toPrecision(1)}`);
  return `The GPU's answers ${differ(onGpu)}. The bridge's early ones ${differ(early)}.`;
}

/** All that someone else needs to make sense of the figures. */
export function asText(model, results) {
  const [{ renderer, tfjs }] = results;
  const row = (label, cells) => label.padEnd(20) + cells.map((cell) => cell.padStart(9)).join('');
  const names = results.map(({ name }) => name);
  const warnings = results.flatMap(({ report }) => report?.warnings ?? []);
  return [
    row('', names),
    ...Object.entries(FIGURES).map(([label, of]) => row(label, results.map(of).map(duration))),
    '',
    describeAnswers(results),
    ...warnings.map(({ code, message }) => `Warning ${code}: ${message}`),
    `Model: ${model.title}, input ${model.shape.join('x')}`,
    describeRenderer(renderer),
    `Browser: ${navigator.userAgent}, ${navigator.hardwareConcurrency} cores`,
    `Versions: TF.js ${tfjs}, tfjs-warmup with shaders ${REVISION}`,
  ].join('\n');
}
