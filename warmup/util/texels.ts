// How TF.js lays a tensor's values out in the texels of a packed texture.

import { as3D } from './shapes.js';
import { areSameItems } from './values.js';

export const isPowerOfTwo = (n: number): boolean => (n & (n - 1)) === 0;

/** A tensor's extent in texels. A packed texel holds a 2x2 block of the last two dimensions. */
export function texelShape(shape: number[], packed: boolean): number[] {
  return shape.map((size, axis) =>
    packed && axis >= shape.length - 2 ? Math.ceil(size / 2) : size,
  );
}

/**
 * Fills `texels` in the 2x2 order of a packed texture, from the texel `first` on. Padding is left
 * as it is.
 */
export function pack(
  values: ArrayLike<number>,
  shape: number[],
  texels: Float32Array,
  first = 0,
): void {
  const [batches, rows, columns] = as3D(shape);
  const [rowPairs, columnPairs] = texelShape([rows, columns], true);
  const count = Math.min(texels.length / 4, batches * rowPairs * columnPairs - first);
  // The starting position is found by division once, and the loop then steps it. An image has only
  // a texel or two in each line, so dividing for each line would be slow.
  const line = Math.floor(first / columnPairs);
  const row = 2 * (line % rowPairs);
  const rowStart = (Math.floor(line / rowPairs) * rows + row) * columns;
  const column = 2 * (first % columnPairs);
  // Safari keeps the results of `Math` functions as floats, which makes the loop several times
  // slower, so each argument is cast to an integer.
  packFrom(
    values,
    texels,
    (4 * count) | 0,
    rows | 0,
    columns | 0,
    row | 0,
    column | 0,
    rowStart | 0,
  );
}

/** Fills `length` lanes, from the block at `row` and `column` on. That row's first value is at `rowStart`. */
function packFrom(
  values: ArrayLike<number>,
  texels: Float32Array,
  length: number,
  rows: number,
  columns: number,
  row: number,
  column: number,
  rowStart: number,
): void {
  for (let to = 0; to < length; to += 4) {
    const from = rowStart + column;
    const hasRight = column + 1 < columns;
    const hasLower = row + 1 < rows;
    texels[to] = values[from];
    if (hasRight) texels[to + 1] = values[from + 1];
    if (hasLower) texels[to + 2] = values[from + columns];
    if (hasLower && hasRight) texels[to + 3] = values[from + columns + 1];
    column += 2;
    if (column < columns) continue;
    column = 0;
    rowStart += hasLower ? 2 * columns : columns;
    row = row + 2 < rows ? row + 2 : 0;
  }
}

/** TF.js's rule for when a packed texture serves another shape as it is. */
export function isReshapeFree(from: number[], to: number[]): boolean {
  if (areSameItems(from, to)) return true;
  const [a, b] = [from.slice(-2), to.slice(-2)];
  const areEven = (x: number, y: number): boolean => x % 2 === 0 && y % 2 === 0;
  if (!a.length || !b.length) return true;
  if (a.length === b.length) return a[1] === b[1] && (a[0] === b[0] || areEven(a[0], b[0]));
  const [aColumns, bColumns] = [a.at(-1)!, b.at(-1)!];
  return aColumns === bColumns || (areEven(aColumns, bColumns) && (a[0] === 1 || b[0] === 1));
}
