import assert from 'node:assert/strict';
import { test } from 'node:test';
import { allocatedSides } from '../../warmup/webgl/allocations.ts';
import { needsLargerSides } from '../../warmup/webgl/driver.ts';
import { isPowerOfTwo, pack, texelShape } from '../../warmup/util/texels.ts';

const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

function packed(shape) {
  const texels = new Float32Array(4 * sizeOf(texelShape(shape, true)));
  pack(
    Array.from({ length: sizeOf(shape) }, (_, index) => index + 1),
    shape,
    texels,
  );
  return [...texels];
}

test('packing halves the last two dimensions, rounding up', () => {
  assert.deepEqual(texelShape([3, 5, 7, 4], true), [3, 5, 4, 2]);
  assert.deepEqual(texelShape([5], true), [3]);
  assert.deepEqual(texelShape([], true), []);
  assert.deepEqual(texelShape([3, 5, 7], false), [3, 5, 7]);
});

test('a texel holds a 2x2 block, padded with zeros', () => {
  assert.deepEqual(packed([]), [1, 0, 0, 0]);
  assert.deepEqual(packed([3]), [1, 2, 0, 0, 3, 0, 0, 0]);
  assert.deepEqual(packed([3, 3]), [1, 2, 4, 5, 3, 0, 6, 0, 7, 8, 0, 0, 9, 0, 0, 0]);
  assert.deepEqual(packed([2, 0, 3]), []);
});

test('for any shape, reading the texels in order gives the blocks in order', () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  for (let round = 0; round < 300; round++) {
    const shape = Array.from({ length: below(6) }, () => 1 + below(6));
    const [rows, columns] = [1, 1, ...shape].slice(-2);
    const expected = [];
    for (let start = 0; start < sizeOf(shape); start += rows * columns) {
      const at = (y, x) => (y < rows && x < columns ? start + y * columns + x + 1 : 0);
      for (let y = 0; y < rows; y += 2) {
        for (let x = 0; x < columns; x += 2) {
          expected.push(at(y, x), at(y, x + 1), at(y + 1, x), at(y + 1, x + 1));
        }
      }
    }
    assert.deepEqual(packed(shape), expected, `[${shape}]`);
  }
});

test('only llvmpipe gets larger sides, and none of those is a power of two', () => {
  assert.deepEqual(['llvmpipe (LLVM 15)', 'Apple M1'].map(needsLargerSides), [true, false]);
  for (let side = 1; side <= 4100; side++) {
    const [allocated] = allocatedSides({ enlarges: true, maxSide: 16384 }, 'R32F', [side, side]);
    assert.ok(allocated >= side && allocated <= side + 2 && !isPowerOfTwo(allocated), `${side}`);
  }
});
