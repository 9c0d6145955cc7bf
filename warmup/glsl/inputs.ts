// The ways in which a shader can read an input. Each function takes a sampler's name, `x`, and returns GLSL.
import { as4D, stridesOf } from '../util/shapes.js';
import type { Operand, UniformValues } from './kernel.js';
import { inputLayout, is, widthOf } from './layout.js';
import { glsl } from './text.js';

/**
 * The sampler name of an input: `inputA`, `inputB` and so on. A letter reads better than a digit before a
 * suffix.
 */
export const inputName = (index: number): string => `input${String.fromCharCode(65 + index)}`;

/**
 * Defines `xIndex(at)`, a texel's row-major index from its coordinates, and `xTexel(index)`, which reads that
 * texel.
 */
export const byTexel = (x: string): string => glsl`
  uniform sampler2D ${x};
  uniform ivec4 ${x}Layout;

  int ${x}Width;
  bool ${x}IsOneLine;
  vec2 ${x}Scale;

  // The prelude has main call this first. Within a loop, some drivers would work it out at every turn.
  void ${x}SetUp() {
    ${x}Width = ${widthOf(x)};
    ${x}IsOneLine = ${is(x, 'oneLine')};
    ${x}Scale = 1.0 / vec2(textureSize(${x}, 0));
  }

  int ${x}Index(ivec4 at) {
    return flatten(at, ivec4(${x}Layout.xyz, !${is(x, 'oneColumn')}));
  }

  vec2 ${x}Place(int index) {
    return vec2(either(${x}IsOneLine, ivec2(index, 0), divide(index, ${x}Width).yx)) + 0.5;
  }

  // On llvmpipe and SwiftShader this is the quickest read. With no mipmaps, it needs no derivatives.
  vec4 ${x}At(vec2 place) {
    return texture(${x}, place * ${x}Scale);
  }

  vec4 ${x}Texel(int index) {
    return ${x}At(${x}Place(index));
  }
`;

/**
 * Defines `xFor(at)`: the texel of a packed input that broadcasts to the fragment's texel of a packed output.
 * The lanes (channels) that the output does not use may hold anything.
 */
export const broadcast = (x: string): string => glsl`
  ${byTexel(x)}

  vec4 ${x}For(ivec4 at) {
    vec2 place = ${x}Place(${x}Index(at));
    vec4 texel = ${x}At(either(${is(x, 'aligned')}, gl_FragCoord.xy, place));
    texel = either(${is(x, 'oneRow')}, texel.xyxy, texel);
    return either(${is(x, 'oneColumn')}, texel.xxzz, texel);
  }
`;

/** A cheaper `broadcast`, for an input that is a single row in a texture one texel high, as a bias usually is. */
export const byColumn = (x: string): string => glsl`
  ${byTexel(x)}

  vec4 ${x}For(ivec4 at) {
    vec4 texel = ${x}At(vec2(either(${is(x, 'oneColumn')}, 0, at.w), 0) + 0.5);
    return either(${is(x, 'oneColumn')}, texel.xxxx, texel.xyxy);
  }
`;

export const isOneRow = ({ shape, height }: Operand): boolean =>
  height === 1 && shape.slice(0, -1).every((size) => size === 1);

/**
 * Defines `xFrom(at)`: the texel that holds a value, packed or not, swizzled so that the value is in `.x`. The
 * coordinate along an axis of size 1 is ignored.
 */
export const byCoordinates = (x: string): string => glsl`
  ${byTexel(x)}
  uniform int ${x}Offset;

  vec4 ${x}From(ivec4 at) {
    int shift = int(${is(x, 'packed')});
    ivec2 lane = at.zw & shift & ivec2(!${is(x, 'oneRow')}, !${is(x, 'oneColumn')});
    vec4 texel = ${x}Texel(${x}Offset + ${x}Index(ivec4(at.xy, at.zw >> shift)));
    texel = either(lane.x == 0, texel, texel.zwxy);
    return either(lane.y == 0, texel, texel.yxwz);
  }
`;

/** Defines `xValue(index)`: a value by its row-major index in the tensor, packed or not. */
export const byValue = (x: string): string => glsl`
  ${byTexel(x)}
  uniform int ${x}Offset;
  // The values in a matrix and in a row.
  uniform ivec2 ${x}Strides;

  float ${x}Value(int index) {
    ivec2 matrix = divide(index, ${x}Strides.x);
    ivec2 at = divide(matrix.y, ${x}Strides.y);
    // The first two axes count as one, and either may be of size 1.
    int inPacked = matrix.x * either(${x}Layout.y > 0, ${x}Layout.y, ${x}Layout.x) + (at.x >> 1) * ${x}Layout.z + (at.y >> 1);
    vec4 texel = ${x}Texel(either(${is(x, 'packed')}, inPacked, ${x}Offset + index));
    return laneOf(texel, at & int(${is(x, 'packed')}));
  }
`;

/** The uniforms that the readers in this file need for one input. */
export const inputUniforms = (x: string, input: Operand, output: Operand): UniformValues => ({
  [`${x}Layout`]: inputLayout(input, output),
  [`${x}Offset`]: input.offset,
  [`${x}Strides`]: stridesOf(as4D(input.shape)).slice(1, 3),
});

/**
 * Whether broadcasting still works after `as4D` merges the leading axes. That holds if the input is broadcast
 * along all of the merged axes, or along none.
 */
export const broadcastsAt4D = (input: number[], output: number[]): boolean =>
  [1, as4D(output)[0]].includes(as4D(input)[0]);
