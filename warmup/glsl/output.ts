// Where in the output tensor a fragment is.
import { as4D, stridesOf } from '../util/shapes.js';
import { texelShape } from '../webgl/layout.js';
import { reciprocalOf } from './divide.js';
import type { Operand, UniformValues } from './kernel.js';
import { glsl } from './text.js';

/** Gives `outputTexel()`: the fragment's texel coordinates at rank 4. At rank 3, the first is 0. */
export const outputTexel = (rank: 3 | 4 = 4): string => glsl`
  uniform int outputWidth;
  uniform ivec3 outputStrides;
  uniform vec3 outputReciprocals;

  ivec4 outputTexel() {
    int index = int(gl_FragCoord.y) * outputWidth + int(gl_FragCoord.x);
    ivec2 first = ${
      rank === 4 ? glsl`divide(index, outputStrides.x, outputReciprocals.x)` : 'ivec2(0, index)'
    };
    ivec2 second = divide(first.y, outputStrides.y, outputReciprocals.y);
    return ivec4(first.x, second.x, divide(second.y, outputStrides.z, outputReciprocals.z));
  }
`;

export function outputUniforms({ shape, packed, width }: Operand): UniformValues {
  const strides = stridesOf(texelShape(as4D(shape), packed)).slice(0, 3);
  return {
    outputWidth: width,
    outputStrides: strides,
    outputReciprocals: strides.map(reciprocalOf),
  };
}

/**
 * Gives `main`, for a kernel that defines `float valueAt(ivec4 at)`: one value of the output, by
 * its coordinates at rank 4. It serves packed and unpacked outputs, and unused lanes become zero.
 */
export const eachValue = (): string => glsl`
  ${outputTexel()}
  uniform ivec4 outputShape;
  uniform int outputLanes;

  void main() {
    ivec4 corner = outputTexel();
    corner.zw <<= outputLanes / 4;
    vec4 result = vec4(0);
    for (int lane = 0; lane < outputLanes; lane++) {
      ivec4 at = corner + ivec4(0, 0, lane >> 1, lane & 1);
      float value = valueAt(min(at, outputShape - 1));
      value = all(lessThan(at, outputShape)) ? value : 0.0;
      result = choose(equal(ivec4(lane), ivec4(0, 1, 2, 3)), vec4(value), result);
    }
    outputColor = result;
  }
`;

export const eachValueUniforms = (output: Operand): UniformValues => ({
  ...outputUniforms(output),
  outputShape: as4D(output.shape),
  outputLanes: output.packed ? 4 : 1,
});
