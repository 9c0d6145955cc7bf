// Ops that walk their input backwards, in strides or more than once, with the program of `copy`.
import { as4D, stridesOf } from '../../util/shapes.js';
import { MAX_QUOTIENT } from '../divide.js';
import { kernel, numbersIn, type Op, type Shader } from '../kernel.js';
import { copy, indexOf } from './copy.js';

function strided({ inputs: [source], output }: Op, begin: number[], strides: number[]): Shader {
  const unit = stridesOf(source.shape);
  const steps = unit.map((stride, axis) => stride * strides[axis]);
  return copy(source, output, { origin: indexOf(begin, unit), steps });
}

const reversed = (op: Op, shape: number[], axes: number[]): Shader =>
  strided(
    op,
    shape.map((size, axis) => (axes.includes(axis) ? size - 1 : 0)),
    shape.map((_, axis) => (axes.includes(axis) ? -1 : 1)),
  );

export const stridedSlice = kernel<[begin: number[], strides: number[], size: number[]]>({
  name: 'StridedSlice',
  telltale: / \+ begin/,
  example: [
    [0, 4, 1],
    [1, -2, 3],
    [2, 3, 2],
  ],
  reads: 'values',
  argumentsOf({ userCode, inputShapes: [input], outputShape }) {
    const begin = numbersIn(userCode, / begin = \w+\(([^)]*)/)!;
    const strides = numbersIn(userCode, / strides = \w+\(([^)]*)/)!;
    const fits = [begin, strides, outputShape].every(({ length }) => length === input.length);
    return fits && input.length <= 4 ? [begin, strides, outputShape] : undefined;
  },
  shader: (op, begin, strides) => strided(op, begin, strides),
});

export const reverse = kernel<[shape: number[], axes: number[]]>({
  name: 'Reverse',
  telltale: /getX\((\d+ - |coords\[0\],|rc\.x,)/,
  example: [
    [2, 5, 7],
    [0, 2],
  ],
  reads: 'values',
  argumentsOf({ userCode, outputShape }) {
    const terms = /getX\(([^)]*)/.exec(userCode)![1].split(',');
    return [outputShape, terms.flatMap((term, axis) => (term.includes('-') ? [axis] : []))];
  },
  shader: reversed,
});

export const flipLeftRight = kernel<[shape: number[]]>({
  name: 'FlipLeftRight',
  telltale: /coordX = \d+ - x/,
  example: [[2, 5, 7, 3]],
  reads: 'values',
  argumentsOf: ({ outputShape }) => [outputShape],
  shader: (op, shape) => reversed(op, shape, [2]),
});

/** A tiled tensor's row order, as few axes as can be that each have one step in the input. */
function tiledAxes(input: number[], repeats: number[]): { shape: number[]; steps: number[] } {
  const shape: number[] = [];
  const steps: number[] = [];
  const append = (size: number, step: number): void => {
    if (size === 1) return;
    if (steps.at(-1) === size * step) {
      size *= shape.pop()!;
      steps.pop();
    }
    shape.push(size);
    steps.push(step);
  };
  for (const [axis, stride] of stridesOf(input).entries()) {
    append(repeats[axis], 0);
    append(input[axis], stride);
  }
  return { shape, steps };
}

export const tile = kernel<[input: number[], repeats: number[]]>({
  name: 'Tile',
  telltale: /getA\(imod\(resRC/,
  example: [
    [2, 5, 7],
    [3, 1, 2],
  ],
  reads: 'values',
  argumentsOf({ inputShapes: [input], outputShape }) {
    const repeats = input.map((size, axis) => outputShape[axis] / size);
    const { shape } = tiledAxes(input, repeats);
    const fits = shape.length <= 4 && Math.max(...as4D(shape).slice(0, 3)) <= MAX_QUOTIENT;
    return fits ? [input, repeats] : undefined;
  },
  shader({ inputs: [source], output }, input, repeats) {
    // The output is not packed, so it lies the same under any shape.
    const { shape, steps } = tiledAxes(input, repeats);
    return copy(source, { ...output, shape }, { steps });
  },
});

export const depthToSpace = kernel<[output: number[], blockSize: number, format: 'NHWC']>({
  name: 'DepthToSpace',
  telltale: /int offset_d/,
  example: [[2, 6, 9, 5], 3, 'NHWC'],
  reads: 'values',
  argumentsOf: ({ inputShapes: [[images, height, width]], outputShape }) =>
    Math.max(images * height, width) <= MAX_QUOTIENT
      ? [outputShape, outputShape[1] / height, 'NHWC']
      : undefined,
  shader({ inputs: [source], output }, _, blockSize) {
    const [images, height, width, depth] = source.shape;
    // A pixel of the input holds `blockSize` runs, each for another row of the output.
    const run = depth / blockSize;
    const shape = [images * height, blockSize, width, run];
    return copy(source, { ...output, shape }, { steps: [width * depth, run, depth, 1] });
  },
});
