import { as3D, sizeOf } from '../util/shapes.js';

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

/**
 * A `[height, width]` for `count` texels in which neither side is a power of two, so that llvmpipe
 * sees one mix of sides and compiles each program once.
 */
export function unevenSides(count: number): number[] {
  const uneven = (size: number, step: number): number =>
    isPowerOfTwo(size) ? uneven(size + step, step) : size;
  const withWidth = (width: number): number[] => [uneven(Math.ceil(count / width), 1), width];
  // A small texture costs little to draw, so it gets the sides that waste least.
  if (count < 512) {
    return [12, 7, 6, 5, 3].map(withWidth).reduce((a, b) => (sizeOf(b) < sizeOf(a) ? b : a));
  }
  // llvmpipe shades 4x4 blocks, and shares 64x64 tiles among its threads: tall and thin suits both.
  return withWidth(uneven(4 * Math.ceil(Math.max(12, count / 1024) / 4), 4));
}
