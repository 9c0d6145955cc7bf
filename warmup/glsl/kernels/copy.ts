// One program for all that only moves values: reshape, pack, read back, transpose, slice and pad.
import { as4D, padTo4, stridesOf } from '../../util/shapes.js';
import { texelShape } from '../../webgl/layout.js';
import { byTexel, byValue, texelUniforms, valueUniforms } from '../inputs.js';
import {
  chooseText,
  kernel,
  numbersIn,
  type Kernel,
  type Op,
  type Operand,
  type Shader,
} from '../kernel.js';
import { eachValue, eachValueUniforms, outputTexel, outputUniforms } from '../output.js';
import { glsl, shaderText } from '../text.js';

const text = shaderText(
  () => glsl`
    ${byValue('source')}
    // The index in the source of the first value of the box below, and a step along each axis.
    uniform int origin;
    uniform ivec4 steps;
    // The part of the output that comes from the source. The rest is the filler.
    uniform ivec4 boxStart;
    uniform ivec4 boxSize;
    uniform float filler;

    float valueAt(ivec4 at) {
      ivec4 inBox = at - boxStart;
      float value = sourceValue(origin + flatten(inBox, steps));
      return all(lessThan(uvec4(inBox), uvec4(boxSize))) ? value : filler;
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
    source: text(),
    samplers: { source },
    uniforms: {
      ...valueUniforms('source', source),
      ...eachValueUniforms(output),
      origin,
      steps: padTo4(steps ?? stridesOf(shape), 0),
      boxStart: padTo4(box?.start ?? [], 0),
      boxSize: padTo4(box?.size ?? shape, 1),
      filler: box?.filler ?? 0,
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

/** Pads whole texels, where the input starts at an even row and column. */
const padText = shaderText(
  () => glsl`
    ${outputTexel()}
    ${byTexel('source')}
    uniform ivec4 sourceStrides;
    // In texels, and then in values.
    uniform ivec4 boxStart;
    uniform ivec4 boxSize;
    uniform ivec2 outputSize;
    uniform float filler;

    // Which lanes of the texel at this row and column lie inside a matrix.
    bvec4 lanesInside(ivec2 texel, ivec2 size) {
      bvec4 sides = lessThan(uvec4(2 * texel.xxyy + ivec4(0, 1, 0, 1)), uvec4(size.xxyy));
      return bvec4(sides.x && sides.z, sides.x && sides.w, sides.y && sides.z, sides.y && sides.w);
    }

    void main() {
      ivec4 at = outputTexel();
      ivec4 inBox = at - boxStart;
      vec4 fillers = choose(lanesInside(at.zw, outputSize), vec4(filler), vec4(0));
      vec4 texel = choose(lanesInside(inBox.zw, boxSize.zw), sourceTexel(flatten(inBox, sourceStrides)), fillers);
      outputColor = all(lessThan(uvec2(inBox), uvec2(boxSize))) ? texel : fillers;
    }
  `,
);

/** Padding is a small part of most models, so it takes a very large draw to repay a program. */
const SMALL_PAD_TEXELS = 100_000;

export const pad = kernel<[input: number[], paddings: number[][]]>({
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
    return [input, start.map((before, axis) => [before, outputShape[axis] - input[axis] - before])];
  },
  shader(op, input, paddings) {
    const {
      inputs: [source],
      output,
      custom: [[filler]],
    } = op;
    const start = padTo4(
      paddings.map(([before]) => before),
      0,
    );
    const keepsTexels = source.packed && output.packed && start[2] % 2 === 0 && start[3] % 2 === 0;
    if (!keepsTexels || chooseText(op, [padText(), text()], SMALL_PAD_TEXELS) > 0) {
      return copy(source, output, { steps: stridesOf(input), box: { start, size: input, filler } });
    }
    return {
      source: padText(),
      samplers: { source },
      uniforms: {
        ...outputUniforms(output),
        ...texelUniforms('source', source),
        sourceStrides: stridesOf(texelShape(as4D(input), true)),
        boxStart: texelShape(start, true),
        boxSize: as4D(input),
        outputSize: as4D(output.shape).slice(2),
        filler,
      },
    };
  },
});
