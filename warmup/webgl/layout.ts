import { as3D } from '../util/shapes.js';

export const isPowerOfTwo = (n: number): boolean => (n & (n - 1)) === 0;

/** A tensor's extent in texels. A packed texel holds a 2x2 block of the last two dimensions. */
export function texelShape(shape: number[], packed: boolean): number[] {
  return shape.map((size, axis) =>
    packed && axis >= shape.length - 2 ? Math.ceil(size / 2) : size,
  );
}

/** Writes values into `texels` in the 2x2 order of a packed texture. Padding stays zero. */
export function pack(values: ArrayLike<number>, shape: number[], texels: Float32Array): void {
  const [batches, rows, columns] = as3D(shape);
  const rowPair = 4 * Math.ceil(columns / 2);
  let from = 0;
  for (let batch = 0; batch < batches; batch++) {
    const batchStart = batch * Math.ceil(rows / 2) * rowPair;
    for (let row = 0; row < rows; row++) {
      const to = batchStart + (row >> 1) * rowPair + 2 * (row & 1);
      for (let column = 0; column < columns; column++) {
        texels[to + 2 * column - (column & 1)] = values[from++];
      }
    }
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
