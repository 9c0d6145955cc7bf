import { as4D } from '../../util/shapes.js';
import { byCoordinates, coordinateUniforms } from '../coordinates.js';
import { kernel, wantsTight, type Shader } from '../kernel.js';
import { CLEAR_UNUSED, laneUniforms } from '../lanes.js';
import { eachValueUniforms, outputTexel } from '../output.js';
import { glsl, repeat, shaderText } from '../text.js';

/** The numbers of inputs that have a program. TF.js splits a longer list. */
const CAPACITIES = [4, 8, 16];

/** An input's name ends in a letter, so that it reads well before a suffix. */
const nameOf = (index: number): string => `part${String.fromCharCode(65 + index)}`;

const text = shaderText(
  (capacity: number) => glsl`
    ${repeat(capacity, (i) => glsl`${byCoordinates(nameOf(i))} uniform ivec2 ${nameOf(i)}Span;`)}
    ${outputTexel()}
    ${CLEAR_UNUSED}
    uniform ivec4 outputShape;
    uniform int outputLanes;
    // 1 for the axis along which the inputs are joined.
    uniform ivec4 axis;
    // 1 where the inputs' texels are the output's, and else one for each lane.
    uniform int reads;

    vec4 joinedFrom(ivec4 at) {
      int along = flatten(at, axis);
      ${repeat(capacity, (i) => {
        const part = nameOf(i);
        const read = glsl`return ${part}From(at - axis * ${part}Span.x);`;
        return i < capacity - 1 ? glsl`if (along < ${part}Span.y) ${read}` : read;
      })}
    }

    void main() {
      ivec4 at = outputTexel();
      ivec4 corner = ivec4(at.xy, at.zw << outputLanes / 4);
      vec4 result = vec4(0);
      for (int lane = 0; lane < reads; lane++) {
        vec4 texel = joinedFrom(min(corner + ivec4(0, 0, lane >> 1, lane & 1), outputShape - 1));
        result = lane == 0 ? texel : choose(equal(ivec4(lane), ivec4(0, 1, 2, 3)), texel.xxxx, result);
      }
      outputColor = clearUnused(result, at);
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
  shader(op, shapes, ownAxis) {
    const { inputs, output } = op;
    const axis = Math.max(0, ownAxis + 4 - output.shape.length);
    const sizes = shapes.map((shape) => as4D(shape)[axis]);
    const splitsTexels = axis > 1 && sizes.slice(0, -1).some((size) => size % 2);
    const reads = output.packed && (splitsTexels || inputs.some(({ packed }) => !packed)) ? 4 : 1;

    const general = text(CAPACITIES.find((capacity) => capacity >= inputs.length)!);
    // Copying whole texels is cheaper than TF.js's shader even in the general program.
    const isTight = inputs.length === 2 && reads > 1 && wantsTight(op, text(2), general);
    const shader: Shader = {
      source: isTight ? text(2) : general,
      samplers: {},
      uniforms: {
        ...eachValueUniforms(output),
        ...laneUniforms(output),
        axis: [0, 1, 2, 3].map((i) => i === axis),
        reads,
      },
    };
    let end = 0;
    for (const [index, input] of inputs.entries()) {
      const name = nameOf(index);
      const start = end;
      end += sizes[index];
      shader.samplers[name] = input;
      Object.assign(shader.uniforms, coordinateUniforms(name, input), {
        [`${name}Span`]: [start, end],
      });
    }
    return shader;
  },
});
