// Reads the texel of a packed input that belongs to the fragment's texel of a packed output.
import { as3D, as4D, sizeOf } from '../util/shapes.js';
import { texelShape } from '../webgl/layout.js';
import { broadcastStrides, byTexel, texelUniforms } from './inputs.js';
import type { Operand, UniformValues } from './kernel.js';
import { glsl } from './text.js';

/**
 * How an input is found, from the cheapest way. `'same'`: it lies as the output does. `'row'`: it
 * has a value for each column, and each row of the output's texture starts at the first column.
 * `'scalar'`: it has one value. `'any'` needs `at`, the output's texel coordinates.
 */
export type Alignment = 'same' | 'row' | 'scalar' | 'any';

const WAYS: Record<Alignment, (x: string) => string> = {
  same: (x) => glsl`
    uniform sampler2D ${x};
    uniform vec2 ${x}TexelSize;

    vec4 ${x}For(ivec4 at) {
      return textureLod(${x}, gl_FragCoord.xy * ${x}TexelSize, 0.0);
    }
  `,
  row: (x) => glsl`
    uniform sampler2D ${x};
    // The reciprocal of the row's length, and the share of the texture's width that it fills.
    uniform vec2 ${x}Row;

    vec4 ${x}For(ivec4 at) {
      return textureLod(${x}, vec2(fract(gl_FragCoord.x * ${x}Row.x) * ${x}Row.y, 0.0), 0.0).xyxy;
    }
  `,
  scalar: (x) => glsl`
    uniform sampler2D ${x};

    vec4 ${x}For(ivec4 at) {
      return textureLod(${x}, vec2(0), 0.0).xxxx;
    }
  `,
  any: (x) => glsl`
    ${byTexel(x)}
    uniform ivec4 ${x}Strides;
    // Whether to copy the first row, and the first column.
    uniform bvec2 ${x}Spread;

    vec4 ${x}For(ivec4 at) {
      vec4 texel = ${x}Texel(flatten(at, ${x}Strides));
      texel = ${x}Spread.x ? texel.xyxy : texel;
      return ${x}Spread.y ? texel.xxzz : texel;
    }
  `,
};

/** Gives `xFor(at)`. The lanes that the output does not use may hold anything. */
export const broadcast = (x: string, alignment: Alignment): string => WAYS[alignment](x);

const extentOf = ({ shape }: Operand): number[] => texelShape(as4D(shape), true);

/** Whether a way finds this input. */
export function aligns(alignment: Alignment, input: Operand, output: Operand): boolean {
  const size = sizeOf(input.shape);
  if (alignment === 'same') {
    const [shape, outputShape] = [as4D(input.shape), as4D(output.shape)];
    return input.width === output.width && shape.every((n, axis) => n === outputShape[axis]);
  }
  if (alignment === 'row') {
    const texels = Math.ceil(size / 2);
    const isRow = size === (input.shape.at(-1) ?? 1) && size === (output.shape.at(-1) ?? 1);
    return isRow && texels <= input.width && output.width % texels === 0;
  }
  return alignment === 'any' || size === 1;
}

export function broadcastUniforms(
  x: string,
  alignment: Alignment,
  input: Operand | undefined,
): UniformValues {
  if (!input || alignment === 'scalar') return {};
  if (alignment === 'same') return { [`${x}TexelSize`]: input.allocated.map((side) => 1 / side) };
  const extent = extentOf(input);
  if (alignment === 'row') return { [`${x}Row`]: [1 / extent[3], extent[3] / input.allocated[0]] };
  return {
    ...texelUniforms(x, input),
    [`${x}Strides`]: broadcastStrides(extent),
    [`${x}Spread`]: as3D(input.shape)
      .slice(1)
      .map((side) => side === 1),
  };
}
