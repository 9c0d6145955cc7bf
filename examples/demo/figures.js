// The results in words and numbers.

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

/** Between two lists of outputs, as a share of the expected value where that is above 1. */
export function largestDifference(outputs, expected) {
  const off = (x, wanted) =>
    Object.is(x, wanted) ? 0 : Math.abs(x - wanted) / Math.max(1, Math.abs(wanted));
  const inOutput = (values, output) =>
    values.reduce((most, x, i) => Math.max(most, off(x, expected[output][i])), 0);
  return Math.max(...outputs.map(inOutput));
}

/** More than rounding can explain, on half floats too. A NaN is wrong as well. */
const isWrong = (difference) => !(difference < 0.02);

export const showDifference = (by) =>
  by === 0 ? 'identical' : `${isWrong(by) ? 'WRONG, ' : ''}off by ${by.toPrecision(1)}`;

/** The model's answers are compared with the cold run's, which are plain TF.js's. */
const modelDifference = ([cold, ...others]) =>
  Math.max(...others.map(({ gpu }) => largestDifference(gpu.outputs, cold.gpu.outputs)));

/** What the reader should conclude about this device. */
export function verdictOf(results, { families, warnings }) {
  const all = [...warnings, ...results.flatMap(({ report }) => report?.warnings ?? [])];
  const mismatch = all.find(({ code }) => code === 'SHADER_MISMATCH');
  const wrong = families.filter(({ difference }) => isWrong(difference)).map(({ name }) => name);
  if (isWrong(modelDifference(results))) wrong.push('the model');
  if (wrong.length) {
    return { isGood: false, text: `Wrong answers in: ${wrong.join(', ')}. Please report this.` };
  }
  if (mismatch) return { isGood: false, text: `${mismatch.message} Please report this.` };
  const mean = Math.exp(
    families.reduce((sum, { ratio }) => sum + Math.log(ratio), 0) / families.length,
  );
  return {
    isGood: true,
    text: `Our answers agree with stock TF.js's, and take ${mean.toFixed(2)} of its time once settled.`,
  };
}

/** All that someone else needs to make sense of the figures. */
export function asText(model, results, device) {
  const { renderer, tfjs, version } = device.stats;
  const row = (label, cells) => label.padEnd(20) + cells.map((cell) => cell.padStart(9)).join('');
  const names = results.map(({ name }) => name);
  const warnings = [...results.flatMap(({ report }) => report?.warnings ?? []), ...device.warnings];
  const [cold, , bridged] = results;
  const early = largestDifference(bridged.first.outputs, cold.gpu.outputs);
  return [
    row('', names),
    ...Object.entries(FIGURES).map(([label, of]) => row(label, results.map(of).map(duration))),
    '',
    `Model: ${model.title}. On the GPU: ${showDifference(modelDifference(results))}. Bridged: ${showDifference(early)}.`,
    ...device.families.map(
      ({ name, ratio, difference }) =>
        `${row(name, [ratio.toFixed(2)])}  ${showDifference(difference)}`,
    ),
    verdictOf(results, device).text,
    ...new Set(warnings.map(({ code, message }) => `Warning ${code}: ${message}`)),
    describeRenderer(renderer),
    `Browser: ${navigator.userAgent}, ${navigator.hardwareConcurrency} cores`,
    `Versions: TF.js ${tfjs}, tfjs-warmup ${version}`,
  ].join('\n');
}
