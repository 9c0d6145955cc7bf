import { as4D } from '../../util/shapes.js';
import { byCoordinates, inputName } from '../inputs.js';
import { kernel } from '../kernel.js';
import { outputTexel } from '../output.js';
import { glsl, repeat, shaderText } from '../text.js';

/** The numbers of inputs that have a program. TF.js splits a longer list. */
const CAPACITIES = [4, 8, 16];

export const concatText = shaderText(
  'concat',
  (capacity: number) => glsl`
    ${repeat(capacity, (i) => glsl`${byCoordinates(inputName(i))} uniform int ${inputName(i)}Length;`)}
    ${outputTexel()}
    // The one along which the inputs are joined.
    uniform int axis;
    // 1 where the inputs' texels are the output's, and else one for each lane.
    uniform int reads;

    // At most one test is true. On the Pixel 3, TF.js met wrong answers from a chain in which several were.
    vec4 joinedFrom(ivec4 at) {
      ivec4 along = ivec4(equal(ivec4(axis), ivec4(0, 1, 2, 3)));
      ivec4 from = at;
      ${repeat(capacity - 1, (i) => {
        const x = inputName(i + 1);
        return glsl`
          from -= along * ${inputName(i)}Length;
          if (uint(flatten(from, along)) < uint(${x}Length)) return ${x}From(from);
        `;
      })}
      return inputAFrom(at);
    }

    void main() {
      ivec4 at = outputTexel();
      vec4 result = vec4(0);
      for (int lane = 0; lane < reads; lane++) {
        vec4 texel = joinedFrom(inLane(at, lane));
        result = lane == 0 ? texel : choose(equal(ivec4(lane), ivec4(0, 1, 2, 3)), texel.xxxx, result);
      }
      outputColor = clearUnused(result);
    }
  `,
);

/** The unpacked class takes no axis: it joins matrices along their columns. */
export const concat = kernel<[shapes: number[][], axis: number]>({
  name: 'Concat',
  telltale: /getT0\(/,
  example: [
    [
      [2, 5],
      [2, 7],
      [2, 3],
    ],
    1,
  ],
  reads: 'values',
  argumentsOf({ inputShapes, outputShape }) {
    const axis = outputShape.findIndex((size, i) => size !== inputShapes[0][i]);
    // At rank 4 the first axes are merged, and only the outermost of them stays in one piece.
    const isInterleaved = axis > 0 && axis < outputShape.length - 3;
    return isInterleaved || inputShapes.length > CAPACITIES.at(-1)!
      ? undefined
      : [inputShapes, axis];
  },
  shader({ inputs, output }, shapes, ownAxis) {
    const axis = Math.max(0, ownAxis + 4 - output.shape.length);
    const sizes = shapes.map((shape) => as4D(shape)[axis]);
    const splitsTexels = axis > 1 && sizes.slice(0, -1).some((size) => size % 2);
    const reads = output.packed && (splitsTexels || inputs.some(({ packed }) => !packed)) ? 4 : 1;
    const capacity = CAPACITIES.find((most) => most >= inputs.length)!;
    const lengths = Array.from({ length: capacity }, (_, i) => [
      `${inputName(i)}Length`,
      sizes[i] ?? 0,
    ]);

    return {
      source: concatText(capacity),
      samplers: Object.fromEntries(inputs.map((input, index) => [inputName(index), input])),
      uniforms: { ...Object.fromEntries(lengths), axis, reads },
    };
  },
});
