// Reads an input by its coordinates at rank 4, which spares the divisions that `byValue` needs.
import { as4D } from '../util/shapes.js';
import { texelShape } from '../webgl/layout.js';
import { broadcastStrides, byTexel, texelUniforms } from './inputs.js';
import type { Operand, UniformValues } from './kernel.js';
import { glsl } from './text.js';

/**
 * Gives `xFrom(at)`: the texel that holds a value, packed or not, turned so that the value comes
 * first. Along an axis of size 1, any coordinate will do.
 */
export const byCoordinates = (x: string): string => glsl`
  ${byTexel(x)}
  uniform ivec4 ${x}Strides;
  // The first texel, and then 1 if a texel holds two rows, and 1 if it holds two columns.
  uniform ivec3 ${x}Layout;

  vec4 ${x}From(ivec4 at) {
    ivec2 lane = at.zw & ${x}Layout.yz;
    at.zw >>= ${x}Layout.yz;
    vec4 texel = ${x}Texel(${x}Layout.x + flatten(at, ${x}Strides));
    texel = lane.x == 0 ? texel : texel.zwxy;
    return lane.y == 0 ? texel : texel.yxwz;
  }
`;

export function coordinateUniforms(x: string, input: Operand): UniformValues {
  const shape = as4D(input.shape);
  return {
    ...texelUniforms(x, input),
    [`${x}Strides`]: broadcastStrides(texelShape(shape, input.packed)),
    [`${x}Layout`]: [input.offset, ...shape.slice(2).map((size) => +(input.packed && size > 1))],
  };
}
