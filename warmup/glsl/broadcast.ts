// Reads the texel of a packed input that belongs to the fragment's texel of a packed output.
import { as4D, sizeOf } from '../util/shapes.js';
import { texelShape } from '../webgl/layout.js';
import { broadcastStrides, byTexel, texelUniforms } from './inputs.js';
import type { Operand, UniformValues } from './kernel.js';
import { glsl } from './text.js';

/**
 * How an input is found, from the cheapest. `'same'`: it lies as the output does. `'aligned'`: it
 * does, or it is one row of texels that repeats along the output's rows. `'any'` needs `at`, the
 * output's texel coordinates.
 */
export type Alignment = 'same' | 'aligned' | 'any';

/** Gives `xFor(at)`. */
export function broadcast(x: string, alignment: Alignment): string {
  if (alignment === 'same') {
    return glsl`
      uniform sampler2D ${x};
      uniform vec2 ${x}Scale;

      vec4 ${x}For(ivec4 at) {
        return textureLod(${x}, gl_FragCoord.xy * ${x}Scale, 0.0);
      }
    `;
  }
  const aligned = glsl`
    uniform sampler2D ${x};
    // The length of the row that repeats, and its reciprocal.
    uniform vec2 ${x}Period;
    // The reciprocals of the texture's sides, and the last row to read.
    uniform vec3 ${x}Scale;

    vec4 ${x}Find(ivec4 at) {
      float column = gl_FragCoord.x - ${x}Period.x * floor(gl_FragCoord.x * ${x}Period.y);
      return textureLod(${x}, vec2(column, min(gl_FragCoord.y, ${x}Scale.z)) * ${x}Scale.xy, 0.0);
    }
  `;
  const anywhere = glsl`
    ${byTexel(x)}
    uniform ivec4 ${x}Strides;

    vec4 ${x}Find(ivec4 at) {
      return ${x}Texel(flatten(at, ${x}Strides));
    }
  `;
  return glsl`
    ${alignment === 'aligned' ? aligned : anywhere}
    // Whether to copy the first column, to copy the first row, and to clear the second row.
    uniform bvec3 ${x}Spread;

    vec4 ${x}For(ivec4 at) {
      vec4 texel = ${x}Find(at);
      texel = ${x}Spread.x ? texel.xxzz : texel;
      texel.zw = ${x}Spread.z ? vec2(0) : ${x}Spread.y ? texel.xy : texel.zw;
      return texel;
    }
  `;
}

const extentOf = ({ shape }: Operand): number[] => texelShape(as4D(shape), true);

/** The cheapest way that finds this input. */
export function alignmentOf(input: Operand, output: Operand): Alignment {
  const [extent, outputExtent] = [extentOf(input), extentOf(output)];
  if (input.width === output.width && extent.every((size, axis) => size === outputExtent[axis])) {
    return spreadOf(input.shape, output.shape).includes(true) ? 'aligned' : 'same';
  }
  const period = extent[3];
  const isRow = sizeOf(extent) === period && period <= input.width;
  return isRow && output.width % period === 0 ? 'aligned' : 'any';
}

export const areAligned = (inputs: (Operand | undefined)[], output: Operand): boolean =>
  inputs.every((input) => !input || alignmentOf(input, output) !== 'any');

export function broadcastUniforms(
  x: string,
  alignment: Alignment,
  input: Operand | undefined,
  output: Operand,
): UniformValues {
  if (!input) return {};
  const [perWidth, perHeight] = input.allocated.map((side) => 1 / side);
  if (alignment === 'same') return { [`${x}Scale`]: [perWidth, perHeight] };
  const extent = extentOf(input);
  const spread = { [`${x}Spread`]: spreadOf(input.shape, output.shape) };
  if (alignment === 'any') {
    return { ...spread, ...texelUniforms(x, input), [`${x}Strides`]: broadcastStrides(extent) };
  }
  const isRow = sizeOf(extent) === extent[3] && extent[3] <= input.width;
  const period = isRow ? extent[3] : input.width;
  return {
    ...spread,
    [`${x}Period`]: [period, 1 / period],
    [`${x}Scale`]: [perWidth, perHeight, (isRow ? 1 : input.height) - 0.5],
  };
}

/** This follows TF.js in the padding lanes too, since a later kernel may read them. */
function spreadOf(input: number[], output: number[]): boolean[] {
  if (sizeOf(output) === 1) return [false, false, false];
  if (sizeOf(input) === 1) return [true, true, output.length === 1];
  if (input.length === 1) return [false, true, false];
  const spreads = (axis: number): boolean => input.at(axis) === 1 && output.at(axis)! > 1;
  return [spreads(-1), spreads(-2), false];
}
