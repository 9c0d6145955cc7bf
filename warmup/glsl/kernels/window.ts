// One program for all that folds a window of values into one: pooling, reductions and means.
import { as4D } from '../../util/shapes.js';
import { byCoordinates } from '../inputs.js';
import { kernel, MAX_TURNS, numbersIn, type Op, type ProgramInfo, type Shader } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

const FOLDS = ['sum', 'avg', 'prod', 'min', 'max', 'all', 'any'] as const;
type Fold = (typeof FOLDS)[number];

/** What stands for a value outside the window or the tensor. TF.js's extremes are finite. */
const NEUTRAL: Record<Fold, number> = {
  sum: 0,
  avg: 0,
  prod: 1,
  min: 1e20,
  max: -1e20,
  all: 1,
  any: 0,
};

/** The values of a row are folded in groups of four, since that is part of TF.js's rounding. */
export const windowText = shaderText('window', () => {
  const is = (fold: Fold): string => `fold == ${FOLDS.indexOf(fold)}`;
  return glsl`
    ${byCoordinates('source')}
    uniform ivec4 sourceShape;
    // These two place the window of a value of the output.
    uniform ivec4 strides;
    uniform ivec4 pads;
    uniform int rows;
    uniform int columns;
    // A step along a row of the window.
    uniform ivec2 across;
    uniform int fold;
    uniform float neutral;
    // All four are the same. A compiler would take one factor out of a sum, which could then overflow.
    uniform vec4 scales;
    uniform float leastCount;
    uniform bool spreadsNan;

    float valueAt(ivec4 at) {
      ivec4 corner = at * strides - pads;
      float total = neutral;
      float count = 0.0;
      vec4 extremes = vec4(neutral);
      vec4 group = vec4(neutral);
      for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
          ivec4 from = corner + ivec4(0, row, column * across);
          bool isInside = all(lessThan(uvec3(from.yzw), uvec3(sourceShape.yzw)));
          float value = sourceFrom(from).x;
          count += float(isInside);
          group = choose(equal(ivec4(column & 3), ivec4(0, 1, 2, 3)), vec4(either(isInside, value, neutral)), group);
          bool isWhole = (column & 3) == 3 || column == columns - 1;
          vec2 pairs = group.xy * group.zw;
          float folded = total + dot(group * scales, vec4(1));
          folded = either(${is('prod')}, total * (pairs.x * pairs.y), folded);
          folded = either(${is('all')}, either(all(bvec4(group)), total, 0.0), folded);
          folded = either(${is('any')}, either(any(bvec4(group)), 1.0, total), folded);
          vec4 extreme = either(${is('min')}, min(group, extremes), max(group, extremes));
          extreme = either(spreadsNan, either(any(hasNanBits(group)), vec4(NAN), extreme), extreme);
          total = either(isWhole, folded, total);
          extremes = either(isWhole, extreme, extremes);
          group = either(isWhole, vec4(neutral), group);
        }
      }
      total = ${is('min')} ? min(min(min(extremes.x, extremes.y), extremes.z), extremes.w) : total;
      total = ${is('max')} ? max(max(max(extremes.x, extremes.y), extremes.z), extremes.w) : total;
      return ${is('avg')} ? total / max(count, leastCount) : total;
    }

    ${eachValue()}
  `;
});

interface Window {
  fold: Fold;
  rows: number;
  columns: number;
  strides: number[];
  pads: number[];
  across: number[];
  /** Multiplies each value of a sum, as in TF.js, so that a mean overflows only if its result does. */
  scale?: number;
  /** An average divides by no less than this. */
  leastCount?: number;
  spreadsNan?: boolean;
}

/** A packed fragment folds four windows. */
const fitsTurns = (rows: number, columns: number): boolean => 4 * rows * (columns + 2) <= MAX_TURNS;

function foldWindows({ inputs: [source] }: Op, window: Window): Shader {
  return {
    source: windowText(),
    samplers: { source },
    uniforms: {
      sourceShape: as4D(source.shape),
      scales: Array(4).fill(window.scale ?? 1),
      leastCount: 0,
      spreadsNan: false,
      ...window,
      fold: FOLDS.indexOf(window.fold),
      neutral: NEUTRAL[window.fold],
    },
  };
}

/** The part of TF.js's `Conv2DInfo` that its class reads, and our own `leastCount`. */
interface PoolInfo {
  inHeight: number;
  inWidth: number;
  effectiveFilterHeight: number;
  filterWidth: number;
  strideHeight: number;
  strideWidth: number;
  dilationHeight: 1;
  dilationWidth: 1;
  padInfo: { top: number; left: number };
  leastCount: number;
}

const poolInfo = (
  [, inHeight, inWidth]: number[],
  [effectiveFilterHeight, filterWidth]: number[],
  [strideHeight, strideWidth]: number[],
  [top, left]: number[],
  leastCount: number,
): PoolInfo => ({
  inHeight,
  inWidth,
  effectiveFilterHeight,
  filterWidth,
  strideHeight,
  strideWidth,
  dilationHeight: 1,
  dilationWidth: 1,
  padInfo: { top, left },
  leastCount,
});

export const pool = kernel<[PoolInfo, 'max' | 'avg']>({
  name: 'Pool2D',
  telltale: /avgValue \+= dot/,
  example: [poolInfo([1, 9, 11], [3, 6], [2, 4], [1, 5], 1), 'avg'],
  reads: 'values',
  keepsPacking: true,

  argumentsOf({ userCode, inputShapes: [input] }) {
    const numbers = (pattern: RegExp): number[] => numbersIn(userCode, pattern)!;
    const [rows] = numbers(/wR < (\d+)/);
    // Of the branches for one, two and three columns after the last whole group, one may be on.
    const branches: string[] = userCode.match(/if \(\w+\)(?= \{\s*vec4 values)/g) ?? [];
    const columns = numbers(/wC < (\d+)/)[0] + branches.indexOf('if (true)') + 1;
    if (!fitsTurns(rows, columns)) return;
    const strides = numbers(/strides = ivec2\(([^)]*)/);
    const pads = numbers(/pads = ivec2\(([^)]*)/);
    // Older versions divide by a count of zero.
    const leastCount = +userCode.includes('max(count');
    const fold = userCode.includes('setOutput(max') ? 'max' : 'avg';
    return [poolInfo(input, [rows, columns], strides, pads, leastCount), fold];
  },

  shader: (op, info, fold) =>
    foldWindows(op, {
      fold,
      rows: info.effectiveFilterHeight,
      columns: info.filterWidth,
      strides: [1, info.strideHeight, info.strideWidth, 1],
      pads: [0, info.padInfo.top, info.padInfo.left, 0],
      across: [1, 0],
      leastCount: info.leastCount,
    }),
});

/** TF.js reduces the rows of a matrix, in passes. */
interface ReduceInfo {
  windowSize: number;
  inSize: number;
}

const REDUCE_EXAMPLE: ReduceInfo = { windowSize: 7, inSize: 30 };

function reduceInfoOf({ userCode, inputShapes: [input] }: ProgramInfo): ReduceInfo | undefined {
  const [windowSize] = numbersIn(userCode, /outIdx \* (\d+)/)!;
  return fitsTurns(1, windowSize) ? { windowSize, inSize: input[1] } : undefined;
}

const alongRows = (fold: Fold, { windowSize }: ReduceInfo): Window => ({
  fold,
  rows: 1,
  columns: windowSize,
  strides: [1, 1, 1, windowSize],
  pads: [0, 0, 0, 0],
  across: [0, 1],
});

/** The last argument is ours alone. Before TF.js 3, an extreme ignores NaN. */
export const reduce = kernel<[ReduceInfo, Fold, spreadsNan?: boolean]>({
  name: 'Reduce',
  telltale: /prodValue/,
  example: [REDUCE_EXAMPLE, 'max'],
  reads: 'values',
  keepsPacking: true,
  argumentsOf(program) {
    const info = reduceInfoOf(program);
    const fold = FOLDS.find((name) => program.userCode.includes(`setOutput(${name}`));
    return info && fold && [info, fold, program.userCode.includes('isnan')];
  },
  shader: (op, info, fold, spreadsNan = false) =>
    foldWindows(op, { ...alongRows(fold, info), spreadsNan }),
});

export const mean = kernel<[ReduceInfo, divisor: number | undefined]>({
  name: 'Mean',
  telltale: /sumValue/,
  example: [REDUCE_EXAMPLE, 30],
  reads: 'values',
  keepsPacking: true,
  argumentsOf(program) {
    const info = reduceInfoOf(program);
    // Only the first pass divides.
    return info && [info, program.userCode.includes('values *') ? info.inSize : undefined];
  },
  shader: (op, info, divisor = 1) =>
    foldWindows(op, { ...alongRows('sum', info), scale: 1 / divisor }),
});
