// One program for the ops that look values up by a tensor of indices.
import { padTo4, sizeOf, stridesOf } from '../../util/shapes.js';
import { byValue } from '../inputs.js';
import { kernel, numbersIn, type Op, type Shader } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

const text = shaderText(
  'gather',
  () => glsl`
    ${byValue('source')}
    ${byValue('indices')}
    // How far a step along each axis of the output moves in the source, and in the indices.
    uniform ivec4 sourceSteps;
    uniform ivec4 indexSteps;
    // The number of indices that name one slice, and the stride and the size of each one's axis.
    uniform int depth;
    uniform ivec4 strides;
    uniform ivec4 sizes;
    uniform int sourceSize;
    uniform bool rounds;
    uniform bool checksAxes;

    float valueAt(ivec4 at) {
      int place = flatten(at, sourceSteps);
      int first = flatten(at, indexSteps);
      bool isInside = true;
      for (int axis = 0; axis < depth; axis++) {
        float given = indicesValue(first + axis);
        int index = int(rounds ? floor(given + 0.5) : given);
        isInside = isInside && (!checksAxes || uint(index) < uint(sizes[axis]));
        place += index * strides[axis];
      }
      isInside = isInside && uint(place) < uint(sourceSize);
      float value = sourceValue(isInside ? place : 0);
      return isInside ? value : 0.0;
    }

    ${eachValue()}
  `,
);

interface Lookup {
  sourceSteps: number[];
  indexSteps: number[];
  strides: number[];
  /** Older versions of TF.js have none, and let an index run on into the next row. */
  sizes?: number[];
  rounds: boolean;
}

function lookUp({ inputs: [source, indices] }: Op, lookup: Lookup): Shader {
  const { sourceSteps, indexSteps, strides, sizes, rounds } = lookup;
  const fillUp = (perIndex: number[]): number[] => [...perIndex, 0, 0, 0, 0].slice(0, 4);
  return {
    source: text(),
    samplers: { source, indices },
    uniforms: {
      sourceSteps: padTo4(sourceSteps, 0),
      indexSteps: padTo4(indexSteps, 0),
      depth: strides.length,
      strides: fillUp(strides),
      sizes: fillUp(sizes ?? []),
      sourceSize: sizeOf(source.shape),
      rounds,
      checksAxes: !!sizes,
    },
  };
}

/** Both shapes are `[batch, outer, gathered, inner]`. The last argument is ours alone. */
export const gather = kernel<[input: number[], output: number[], isChecked?: boolean]>({
  name: 'Gather',
  telltale: /getIndices\(resRC/,
  example: [
    [2, 3, 5, 7],
    [2, 3, 4, 7],
  ],
  reads: 'values',
  keepsPacking: true,
  argumentsOf: ({ userCode, inputShapes: [input], outputShape }) =>
    input.length === 4 ? [input, outputShape, userCode.includes('inBounds')] : undefined,
  shader(op, input, output, isChecked) {
    const [batch, outer, gathered] = stridesOf(input);
    return lookUp(op, {
      sourceSteps: [batch, outer, 0, 1],
      indexSteps: [output[2], 0, 1, 0],
      strides: [gathered],
      sizes: isChecked ? [input[2]] : undefined,
      rounds: false,
    });
  },
});

export const gatherND = kernel<
  [depth: number, strides: number[], output: number[], sizes?: number[]]
>({
  name: 'GatherND',
  telltale: /getX\(flattenIndex/,
  example: [2, [5, 1], [3, 7], [2, 5, 7]],
  reads: 'values',
  keepsPacking: true,
  argumentsOf({ userCode, inputShapes: [, [, depth]], outputShape }) {
    if (depth > 4) return;
    const unchecked = numbersIn(userCode, / strides = \w+\(([^)]*)/);
    if (unchecked) return [depth, unchecked, outputShape];
    const each = (pattern: RegExp): number[] =>
      [...userCode.matchAll(pattern)].map((match) => +match[1]);
    return [depth, each(/index \* (\d+)/g), outputShape, each(/index >= (\d+)/g)];
  },
  shader: (op, depth, strides, [, sliceSize], sizes) =>
    lookUp(op, {
      sourceSteps: [0, 1],
      indexSteps: [depth, 0],
      strides: strides.map((stride) => stride * sliceSize),
      sizes,
      rounds: true,
    }),
});
