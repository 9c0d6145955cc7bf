// One program for all that folds a window of values into one: pooling, reductions and means.
import { as4D } from '../../util/shapes.js';
import { byCoordinates, coordinateUniforms } from '../coordinates.js';
import {
  kernel,
  MAX_TURNS,
  numbersIn,
  wantsTight,
  type Op,
  type ProgramInfo,
  type Shader,
} from '../kernel.js';
import { CLEAR_UNUSED, laneUniforms } from '../lanes.js';
import { eachValue, eachValueUniforms, outputTexel } from '../output.js';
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

const WINDOW = glsl`
  ${byCoordinates('source')}
  uniform ivec4 sourceShape;
  // These two place the window of a value of the output.
  uniform ivec4 strides;
  uniform ivec4 pads;
  uniform int rows;
  uniform int columns;
  uniform float neutral;
`;

/** The values of a row are folded in groups of four, since that is part of TF.js's rounding. */
const general = shaderText(() => {
  const is = (fold: Fold): string => `fold == ${FOLDS.indexOf(fold)}`;
  return glsl`
    ${WINDOW}
    // A step along a row of the window.
    uniform ivec4 across;
    uniform int groups;
    uniform int fold;
    uniform float scale;
    uniform float leastCount;
    uniform bool spreadsNan;

    float read(ivec4 rowStart, int column) {
      ivec4 at = rowStart + column * across;
      if (column >= columns || any(greaterThanEqual(uvec4(at), uvec4(sourceShape)))) return neutral;
      return sourceFrom(at).x;
    }

    float valueAt(ivec4 at) {
      ivec4 rowStart = at * strides - pads;
      float total = neutral;
      vec4 extremes = vec4(neutral);
      ivec2 inside = min(rowStart.yz + ivec2(rows, columns), sourceShape.yz) - max(rowStart.yz, 0);
      float count = float(max(inside.x, 0) * max(inside.y, 0));
      for (int row = 0; row < rows; row++) {
        for (int group = 0; group < groups; group++) {
          vec4 values = vec4(
            read(rowStart, 4 * group),
            read(rowStart, 4 * group + 1),
            read(rowStart, 4 * group + 2),
            read(rowStart, 4 * group + 3)
          );
          if (${is('sum')} || ${is('avg')}) {
            total += dot(values * scale, vec4(1));
          } else if (${is('prod')}) {
            vec2 pairs = values.xy * values.zw;
            total *= pairs.x * pairs.y;
          } else if (${is('all')}) {
            total = all(bvec4(values)) ? total : 0.0;
          } else if (${is('any')}) {
            total = any(bvec4(values)) ? 1.0 : total;
          } else {
            extremes = ${is('min')} ? min(values, extremes) : max(values, extremes);
            if (spreadsNan && any(hasNanBits(values))) extremes = vec4(NAN);
          }
        }
        rowStart.y++;
      }
      if (${is('min')}) return min(min(min(extremes.x, extremes.y), extremes.z), extremes.w);
      if (${is('max')}) return max(max(max(extremes.x, extremes.y), extremes.z), extremes.w);
      return ${is('avg')} ? total / max(count, leastCount) : total;
    }

    ${eachValue()}
  `;
});

/** Max pooling from packed to packed, a texel at a time: two channels of two columns. */
const packedMax = shaderText(
  () => glsl`
    ${WINDOW}
    ${outputTexel()}
    ${CLEAR_UNUSED}

    vec2 channelsAt(ivec4 at) {
      vec2 pair = sourceFrom(at).xy;
      return all(lessThan(uvec2(at.yz), uvec2(sourceShape.yz))) ? pair : vec2(neutral);
    }

    void main() {
      ivec4 at = outputTexel();
      ivec4 corner = ivec4(at.xy, 2 * at.zw) * strides - pads;
      vec4 result = vec4(neutral);
      for (int column = 0; column < columns; column++) {
        vec4 ofColumn = vec4(neutral);
        for (int row = 0; row < rows; row++) {
          ivec4 left = corner + ivec4(0, row, column, 0);
          ivec4 right = left + ivec4(0, 0, strides.z, 0);
          ofColumn = max(vec4(channelsAt(left), channelsAt(right)), ofColumn);
        }
        result = max(result, ofColumn);
      }
      outputColor = clearUnused(result, at);
    }
  `,
);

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

/** The general text folds four windows in a fragment, which is more turns than the other takes. */
const fitsTurns = (rows: number, columns: number): boolean =>
  4 * (rows + 1) * (Math.ceil(columns / 4) + 1) <= MAX_TURNS;

function foldWindows({ inputs: [source], output }: Op, window: Window, text = general()): Shader {
  return {
    source: text,
    samplers: { source },
    uniforms: {
      ...coordinateUniforms('source', source),
      ...eachValueUniforms(output),
      ...laneUniforms(output),
      sourceShape: as4D(source.shape),
      scale: 1,
      leastCount: 0,
      spreadsNan: false,
      ...window,
      groups: Math.ceil(window.columns / 4),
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

  shader(op, info, fold) {
    // Many models fold nothing else, and for them the tight program is no extra one.
    const isTight =
      fold === 'max' &&
      op.output.packed &&
      (!op.hasProgram(general()) || wantsTight(op, packedMax(), general()));
    const window = {
      fold,
      rows: info.effectiveFilterHeight,
      columns: info.filterWidth,
      strides: [1, info.strideHeight, info.strideWidth, 1],
      pads: [0, info.padInfo.top, info.padInfo.left, 0],
      across: [0, 0, 1, 0],
      leastCount: info.leastCount,
    };
    return foldWindows(op, window, isTight ? packedMax() : general());
  },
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
  across: [0, 0, 0, 1],
  spreadsNan: true,
});

export const reduce = kernel<[ReduceInfo, Fold]>({
  name: 'Reduce',
  telltale: /prodValue/,
  example: [REDUCE_EXAMPLE, 'max'],
  reads: 'values',
  keepsPacking: true,
  argumentsOf(program) {
    const info = reduceInfoOf(program);
    const fold = FOLDS.find((name) => program.userCode.includes(`setOutput(${name}`));
    return info && fold && [info, fold];
  },
  shader: (op, info, fold) => foldWindows(op, alongRows(fold, info)),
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
