// For a loop that steps along an axis of a packed input, and must do little else.
import { sizeOf, stridesOf } from '../util/shapes.js';
import { byTexel } from './inputs.js';
import type { Operand } from './kernel.js';
import { glsl } from './text.js';

/**
 * Where the axis is a straight line in the texture, a `Place` is a texture coordinate and a turn
 * needs no division. Otherwise it is a texel's index. Either way, `start + Count(n) * step` is the
 * place `n` steps on.
 */
export const walkTypes = (isStraight: boolean): string =>
  isStraight
    ? '\n#define Place vec2\n#define Count float\n'
    : '\n#define Place int\n#define Count int\n';

/** Gives `xPlace(index)` and `xAt(place)`. */
export const byWalking = (x: string, isStraight: boolean): string => glsl`
  ${byTexel(x)}

  Place ${x}Place(int index) {
    return ${isStraight ? `${x}Uv(index)` : 'index'};
  }

  vec4 ${x}At(Place place) {
    return ${isStraight ? glsl`textureLod(${x}, place, 0.0)` : `${x}Texel(place)`};
  }
`;

/** Whether an axis of `extent`, in texels, runs down the texture's columns or stays within a row. */
export function runsStraight({ width }: Operand, extent: number[], axis: number): boolean {
  const span = sizeOf(extent.slice(axis));
  const stride = span / extent[axis];
  return (
    extent[axis] === 1 || stride % width === 0 || width % span === 0 || sizeOf(extent) <= width
  );
}

/** One step along an axis, as a `Place`. */
export function stepAlong(
  { width, allocated }: Operand,
  extent: number[],
  axis: number,
  isStraight: boolean,
): number | number[] {
  const stride = stridesOf(extent)[axis];
  if (!isStraight) return stride;
  return stride % width ? [stride / allocated[0], 0] : [0, stride / width / allocated[1]];
}
