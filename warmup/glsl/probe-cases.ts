// One small case for each family, with odd sizes. Every answer is a whole number of sixteenths, so half
// floats hold it. The checksums come from drivers on which `kernels.spec.js` passes.
import type { UniformValues } from './kernel.js';

export type ProbeCase = [
  /**
   * A case with NaN or infinities has a second checksum, for the run in which small integers replace those
   * values.
   */
  checksum: number | [wild: number, tame: number],
  output: number[],
  /**
   * Each input's shape and first values, by sampler name, with `'*'` as the default. Later values are small
   * integers.
   */
  inputs: Record<string, [shape: number[], ...first: number[]]>,
  /** The uniforms of each draw. Later entries list only what differs from the first. */
  ...draws: UniformValues[],
];

const WILD = [NaN, Infinity, -Infinity];
const IMAGE = [1, 3, 3, 3];
const ONES = [1, 1];
const FUSED = { hasBias: true, rectifier: 0 };
const SAMPLING = { imageShape: IMAGE, isNearest: false, ratios: [0.5, 0.75] };
const SCATTER_INPUTS: ProbeCase[2] = {
  updates: [[3, 3]],
  indices: [[3, 1], 4, 1, 4],
  defaults: [[], 0],
};
const SCATTER = { count: 3, depth: 1, strides: [1, 0, 0, 0], updateStep: 3 };

/** The probe of each family. `packed` is true if the output is packed. */
// prettier-ignore
export const probeCases = (packed: boolean): Record<string, ProbeCase> => ({
  argMinMax: [208, [3, 1], { '*': [[3, 5]] }, { isFirstPass: true, isMax: true, windowSize: 5, dropsAxis: false }],
  batchNorm: [-7904, [3, 3], { inputA: [[3, 3]], inputC: [[3], 1, 4, 16], '*': [[3]] }, { hasOffset: true, hasScale: true, epsilon: 0 }],
  concat: [[11478, 5696], [3, 7], { inputA: [[3, 3], ...WILD], inputB: [[3, 1]], '*': [[3, 3]] }, { axis: 3, reads: packed ? 4 : 1, inputALength: 3, inputBLength: 1, inputCLength: 3 }],
  convTranspose: [310944, [1, 3, 5, 3], { image: [IMAGE], taps: [[2, 2, 3, 3]] }, { imageSize: [3, 3], strides: [1, 2], pads: ONES, filterHeight: 2, filterWidth: 2, channels: 3, turns: packed ? 2 : 3, channelsLead: false }],
  copy: [[74508, 63104], [3, 5, 3], { source: [[3, 3, 5], ...WILD] }, { origin: 0, steps: [0, 15, 1, 5], boxStart: [0, 0, 0, 0], boxSize: [1, 3, 4, 3], filler: 9 }],
  crop: [14784, IMAGE, { image: [IMAGE], boxes: [[1, 4], 0, 0, 1, 1], owners: [[1], 0] }, { ...SAMPLING, isSingle: [0, 0], filler: 9 }],
  cumulative: [[9588, 5616], [3, 5], { source: [[3, 5], NaN] }, { columns: 5, away: -2, multiplies: false, shifts: false }],
  depthwise: [184064, IMAGE, { image: [IMAGE], taps: [[3, 3, 3, 1]], '*': [[3]] }, { ...FUSED, imageSize: [3, 3], strides: ONES, pads: ONES, dilations: ONES, filterHeight: 3, filterWidth: 3, turns: 1, tiny: 0 }],
  depthwiseUnpacked: [145808, [1, 2, 3, 6], { image: [IMAGE], taps: [[2, 2, 3, 2]], '*': [[6]] }, { hasBias: true, imageSize: [3, 3], strides: ONES, pads: ONES, dilations: [1, 2], filterHeight: 2, filterWidth: 2, multiplier: 2 }],
  elementwise: [[63437, 30304], [3, 5], { inputA: [[3, 5], ...WILD], inputB: [[5]] }, { op: 1, rectifier: -1 }, { op: 3 }, { op: 6 }, { op: 9 }],
  fill: [288, [3], {}, { value: 3 }],
  fromPixels: [305856, IMAGE, { pixels: [[3, 3, 4]] }, {}],
  gather: [[15351, 656], [3, 3], { source: [[5, 3], ...WILD], indices: [[3], 4, 0, 7] }, { sourceSteps: [0, 0, 0, 1], indexSteps: [0, 0, 1, 0], depth: 1, strides: [3, 0, 0, 0], sizes: [5, 0, 0, 0], sourceSize: 15, rounds: true, checksAxes: true }],
  im2col: [[59686, 7168], [1, 9, 3], { image: [IMAGE, ...WILD] }, { imageSize: [3, 3], strides: ONES, dilations: ONES, pads: [0, 1], counts: [3, 9, 3] }],
  matMul: [46192, [1, 3, 5], { left: [[1, 3, 5]], right: [[1, 5, 5]], '*': [[5]] }, { ...FUSED, leftWay: 3, rightWay: 2, turns: 3, isOdd: true }],
  mirrorPad: [[47944, 8320], [5, 5], { source: [[3, 3], ...WILD] }, { start: [0, 0, 1, 1], size: [1, 1, 3, 3], repeatsEdge: 0 }],
  oneHot: [-1216, [3, 5], { indices: [[3], 4, 0, 7] }, { on: 3, off: -1 }],
  pointwise: [[13430, 7872], [3, 5], { '*': [[3, 5], ...WILD] }, {}],
  resize: [14784, IMAGE, { image: [IMAGE] }, { ...SAMPLING, shifts: [0, 0] }],
  scatter: [1536, [5, 3], SCATTER_INPUTS, { ...SCATTER, turns: 3 }],
  scatterPacked: [1536, [5, 3], SCATTER_INPUTS, { ...SCATTER, turns: 2 }],
  topK: [18688, [3, 8], { '*': [[3, 7]] }, { count: 7, isFirstPass: true, merges: false, gap: 1, run: 2, least: -Infinity }],
  transform: [19734, IMAGE, { image: [IMAGE], matrices: [[1, 8], 1, 0, 0.25, 0, 1, -0.5, 0, 0] }, { size: [3, 3], fillMode: 0, isNearest: false, filler: 9 }],
  window: [45592, IMAGE, { source: [IMAGE] }, { sourceShape: IMAGE, strides: [1, 1, 1, 1], pads: [0, 1, 1, 0], rows: 2, columns: 2, across: [1, 0], fold: 1, neutral: 0, scales: [1, 1, 1, 1], leastCount: 1, spreadsNan: true }, { fold: 4, neutral: -9 }],
});
