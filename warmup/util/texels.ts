import { as3D } from './shapes.js';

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
  let to = 0;
  let column = 2 * (first % columnPairs);
  for (let line = Math.floor(first / columnPairs); line < batches * rowPairs; line++) {
    const row = 2 * (line % rowPairs);
    const upper = (Math.floor(line / rowPairs) * rows + row) * columns;
    const lower = upper + columns;
    const hasLower = row + 1 < rows;
    for (; column < columns; column += 2, to += 4) {
      if (to >= texels.length) return;
      const hasRight = column + 1 < columns;
      texels[to] = values[upper + column];
      if (hasRight) texels[to + 1] = values[upper + column + 1];
      if (hasLower) texels[to + 2] = values[lower + column];
      if (hasLower && hasRight) texels[to + 3] = values[lower + column + 1];
    }
    column = 0;
  }
}

/** TF.js's rule for when a packed texture serves another shape as it is. */
export function isReshapeFree(from: number[], to: number[]): boolean {
  const [a, b] = [from.slice(-2), to.slice(-2)];
  const areEven = (x: number, y: number): boolean => x % 2 === 0 && y % 2 === 0;
  if (!a.length || !b.length) return true;
  if (a.length === b.length) return a[1] === b[1] && (a[0] === b[0] || areEven(a[0], b[0]));
  const [aColumns, bColumns] = [a.at(-1)!, b.at(-1)!];
  return aColumns === bColumns || (areEven(aColumns, bColumns) && (a[0] === 1 || b[0] === 1));
}
