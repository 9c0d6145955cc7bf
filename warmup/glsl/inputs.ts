// The ways to read an input. Each gives GLSL for a sampler's name, and the uniforms that go with it.
import { as3D, as4D, sizeOf, stridesOf } from '../util/shapes.js';
import { texelShape } from '../webgl/layout.js';
import { reciprocalOf } from './divide.js';
import type { Operand, UniformValues } from './kernel.js';
import { glsl } from './text.js';

/** Gives `xTexel(index)`: a texel by its place in row order. `xUv(index)` is where that is. */
export const byTexel = (x: string): string => glsl`
  uniform sampler2D ${x};
  uniform int ${x}Width;
  // The reciprocals of the texture's two sides, and of the width above.
  uniform vec3 ${x}Scale;

  vec2 ${x}Uv(int index) {
    return (vec2(divide(index, ${x}Width, ${x}Scale.z).yx) + 0.5) * ${x}Scale.xy;
  }

  vec4 ${x}Texel(int index) {
    return textureLod(${x}, ${x}Uv(index), 0.0);
  }
`;

export const texelUniforms = (x: string, { width, allocated }: Operand): UniformValues => ({
  [`${x}Width`]: width,
  [`${x}Scale`]: [1 / allocated[0], 1 / allocated[1], reciprocalOf(width)],
});

/** Gives `xValue(index)`: a value by its place in the tensor's row order, packed or not. */
export const byValue = (x: string): string => glsl`
  ${byTexel(x)}
  // The values in a matrix and in a row, and then the texels in each.
  uniform ivec4 ${x}Strides;
  uniform vec2 ${x}Reciprocals;
  // The first texel, and 1 if the input is packed.
  uniform ivec2 ${x}Layout;

  float ${x}Value(int index) {
    ivec2 matrix = divide(index, ${x}Strides.x, ${x}Reciprocals.x);
    ivec2 at = divide(matrix.y, ${x}Strides.y, ${x}Reciprocals.y);
    ivec2 block = at >> ${x}Layout.y;
    vec4 texel = ${x}Texel(${x}Layout.x + matrix.x * ${x}Strides.z + block.x * ${x}Strides.w + block.y);
    ivec2 lane = at & ${x}Layout.y;
    vec2 pair = lane.x == 0 ? texel.xy : texel.zw;
    return lane.y == 0 ? pair.x : pair.y;
  }
`;

export function valueUniforms(x: string, input: Operand): UniformValues {
  const { shape, packed, offset } = input;
  const matrices = packed ? as3D(shape) : [1, 1, sizeOf(shape)];
  const strides = stridesOf(matrices).slice(0, 2);
  return {
    ...texelUniforms(x, input),
    [`${x}Strides`]: [...strides, ...stridesOf(texelShape(matrices, packed)).slice(0, 2)],
    [`${x}Reciprocals`]: strides.map(reciprocalOf),
    [`${x}Layout`]: [offset, +packed],
  };
}

/** Strides at rank 4 that stay in place along each dimension of size 1. */
export function broadcastStrides(shape: number[]): number[] {
  const extent = as4D(shape);
  return stridesOf(extent).map((stride, axis) => (extent[axis] > 1 ? stride : 0));
}

/** Whether `as4D` keeps the meaning of broadcasting: what it merges is spread wholly or not at all. */
export const broadcastsAt4D = (input: number[], output: number[]): boolean =>
  [1, as4D(output)[0]].includes(as4D(input)[0]);
