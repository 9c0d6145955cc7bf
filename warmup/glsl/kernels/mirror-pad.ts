import { as4D, padTo4 } from '../../util/shapes.js';
import { byCoordinates } from '../inputs.js';
import { kernel, numbersIn } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

const text = shaderText(
  'mirrorPad',
  () => glsl`
    ${byCoordinates('source')}
    uniform ivec4 start;
    uniform ivec4 size;
    // 1 if the value at the edge is mirrored too.
    uniform int repeatsEdge;

    float valueAt(ivec4 at) {
      at -= start;
      at = max(at, -at - repeatsEdge);
      return sourceFrom(min(at, 2 * size - 2 + repeatsEdge - at)).x;
    }

    ${eachValue()}
  `,
);

export const mirrorPad = kernel<[input: number[], paddings: number[][], mode: string]>({
  name: 'MirrorPad',
  telltale: /\* 2 - (outC|source)/,
  example: [
    [5, 7],
    [
      [0, 1],
      [2, 3],
    ],
    'reflect',
  ],
  reads: 'values',
  argumentsOf({ userCode, inputShapes: [input], outputShape }) {
    const start = numbersIn(userCode, / start = (?:\w+\()?([\d, ]+)/);
    if (!start || input.length > 4) return;
    const paddings = start.map((before, i) => [before, outputShape[i] - input[i] - before]);
    return [input, paddings, /\* 2 - \S+ - 0/.test(userCode) ? 'reflect' : 'symmetric'];
  },
  shader: ({ inputs: [source] }, input, paddings, mode) => ({
    source: text(),
    samplers: { source },
    uniforms: {
      start: padTo4(
        paddings.map(([before]) => before),
        0,
      ),
      size: as4D(input),
      repeatsEdge: mode !== 'reflect',
    },
  }),
});
