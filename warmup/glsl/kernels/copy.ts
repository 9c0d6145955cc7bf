// One program for all that only moves values: reshape, pack, read back, transpose, slice and pad.
import { as4D, padTo4, stridesOf } from '../../util/shapes.js';
import { byValue } from '../inputs.js';
import { kernel, numbersIn, type Kernel, type Op, type Operand, type Shader } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

export const copyText = shaderText(
  'copy',
  () => glsl`
    ${byValue('source')}
    // The index in the source for the output's first value, and a step along each axis.
    uniform int origin;
    uniform ivec4 steps;
    // The part of the output that comes from the source, if it has a size. The rest is the filler.
    uniform ivec4 boxStart;
    uniform ivec4 boxSize;
    uniform float filler;

    float valueAt(ivec4 at) {
      float value = sourceValue(origin + flatten(at, steps));
      return either(boxSize.x == 0 || all(lessThan(uvec4(at - boxStart), uvec4(boxSize))), value, filler);
    }

    ${eachValue()}
  `,
);

/** Where the output's values come from. By default they are the source's, in row order. */
export interface Mapping {
  origin?: number;
  /** For each axis of the output, how far a step along it moves in the source's row order. */
  steps?: number[];
  box?: { start: number[]; size: number[]; filler: number };
}

export function copy(
  source: Operand,
  output: Operand,
  { origin = 0, steps, box }: Mapping = {},
): Shader {
  const shape = as4D(output.shape);
  return {
    source: copyText(),
    samplers: { source },
    output,
    uniforms: {
      origin,
      steps: padTo4(steps ?? stridesOf(shape), 0),
      boxSize: box ? padTo4(box.size, 1) : [0, 0, 0, 0],
      ...(box && { boxStart: padTo4(box.start, 0), filler: box.filler }),
    },
  };
}

/** The index of a value, from its coordinates. */
export const indexOf = (at: number[], strides: number[]): number =>
  strides.reduce((sum, stride, axis) => sum + stride * at[axis], 0);

/** A texture that holds four values of the row order in each texel is a packed one of this shape. */
const asDense = (x: Operand): Operand => ({ ...x, packed: true, shape: [x.height, x.width, 2, 2] });

/** For a class that takes its output's shape, and keeps the order of the values. */
const relayout = (name: string, telltale: RegExp, shader: (op: Op) => Shader): Kernel =>
  kernel<[shape: number[]]>({
    name,
    telltale,
    example: [[2, 5, 7]],
    reads: 'values',
    argumentsOf: ({ outputShape }) => [outputShape],
    shader,
  });

const inOrder = ({ inputs, output }: Op): Shader => copy(inputs[0], output);

export const pack = relayout('Pack', /setOutput\(vec4\(getA\(/, inOrder);
export const unpack = relayout('Unpack', /packedInput/, inOrder);
export const decode = relayout('DecodeMatrix', /outCoordsFromFlatIndex/, ({ inputs, output }) =>
  copy(inputs[0], asDense(output)),
);

export const reshape = kernel<[output: number[], input: number[]]>({
  name: 'ReshapePacked',
  telltale: /inputCoordsFromReshapedOutCoords/,
  example: [
    [2, 5, 7],
    [7, 2, 5],
  ],
  reads: 'values',
  argumentsOf: ({ outputShape, inputShapes }) => [outputShape, inputShapes[0]],
  shader: inOrder,
});

const AXES = 'xyzw';

export const transpose = kernel<[input: number[], permutation: number[]]>({
  name: 'Transpose',
  telltale: /getA\((resRC|rc)\.\w,/,
  example: [
    [2, 5, 7],
    [1, 2, 0],
  ],
  reads: 'values',
  argumentsOf({ userCode, inputShapes: [input] }) {
    // For each axis of the input, the axis of the output that it becomes.
    const targets = /getA\(([^)]*)\)/
      .exec(userCode)![1]
      .split(',')
      .map((term) => AXES.indexOf(term.at(-1)!));
    return input.length > 4 ? undefined : [input, input.map((_, axis) => targets.indexOf(axis))];
  },
  shader({ inputs: [source], output }, input, permutation) {
    const strides = stridesOf(input);
    return copy(source, output, { steps: permutation.map((axis) => strides[axis]) });
  },
});

export const slice = kernel<[size: number[]]>({
  name: 'Slice',
  telltale: /getSource\(sourceLoc/,
  example: [[2, 5, 7]],
  reads: 'values',
  argumentsOf: ({ outputShape }) => (outputShape.length > 4 ? undefined : [outputShape]),
  shader({ inputs: [source], output, custom: [start] }) {
    const steps = stridesOf(source.shape);
    return copy(source, output, { origin: indexOf(start, steps), steps });
  },
});

export const pad = kernel<[input: number[], paddings: number[][], filler?: number]>({
  name: 'Pad',
  telltale: /(rc|outC) < start|lessThan\((rc|outC), start\)/,
  example: [
    [2, 5, 7],
    [
      [0, 1],
      [2, 3],
      [4, 0],
    ],
  ],
  reads: 'values',
  argumentsOf({ userCode, inputShapes: [input], outputShape }) {
    const start = numbersIn(userCode, / start = (?:\w+\()?([-\d, ]+)/);
    if (!start || input.length > 4) return;
    const paddings = start.map((before, i) => [before, outputShape[i] - input[i] - before]);
    // Before TF.js 3 the filler is in the code.
    return [input, paddings, numbersIn(userCode, /float\((-?\d[^)]*)/)?.[0]];
  },
  shader({ inputs: [source], output, custom }, input, paddings, filler = custom[0][0]) {
    const start = paddings.map(([before]) => before);
    const steps = stridesOf(input);
    const box = { start, size: input, filler };
    return copy(source, output, { origin: -indexOf(start, steps), steps, box });
  },
});
