// Arithmetic on tensor shapes.

export const sizeOf = (shape: readonly number[]): number => shape.reduce((a, b) => a * b, 1);

/** The shape as `[batch, rows, columns]`. */
export function as3D(shape: readonly number[]): number[] {
  return [sizeOf(shape.slice(0, -2)), shape.at(-2) ?? 1, shape.at(-1) ?? 1];
}

/** The shape at rank 4: padded with ones on the left, or with its first dimensions merged. */
export function as4D(shape: readonly number[]): number[] {
  return [sizeOf(shape.slice(0, -3)), shape.at(-3) ?? 1, shape.at(-2) ?? 1, shape.at(-1) ?? 1];
}

/** How far apart, in row order, two neighbours along each axis are. */
export function stridesOf(shape: readonly number[]): number[] {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 2; axis >= 0; axis--) {
    strides[axis] = strides[axis + 1] * shape[axis + 1];
  }
  return strides;
}

/** One number for each axis of a shape of rank 4 at most, filled up on the left to four. */
export const padTo4 = (perAxis: readonly number[], filler: number): number[] =>
  [filler, filler, filler, filler, ...perAxis].slice(-4);
