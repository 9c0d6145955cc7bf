// One program for each pass of argMin and argMax, packed or not.
import { as4D } from '../../util/shapes.js';
import { byCoordinates } from '../inputs.js';
import { kernel, MAX_TURNS, numbersIn, type Op, type Shader } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

const text = shaderText(
  'argMinMax',
  () => glsl`
    ${byCoordinates('source')}
    // A later pass chooses among the indices that the pass before it found.
    ${byCoordinates('winners')}
    uniform bool isFirstPass;
    uniform bool isMax;
    uniform int windowSize;
    // The last packed pass leaves out the axis that it reduces, which shifts the others.
    uniform bool dropsAxis;
    uniform int batchStep;

    float valueAt(ivec4 at) {
      ivec3 row = dropsAxis ? ivec3(at.x * batchStep + at.y, at.zw) : at.xyz;
      int start = dropsAxis ? 0 : at.w * windowSize;
      int bestIndex = start;
      float best = sourceFrom(ivec4(row, start)).x;
      for (int turn = 0; turn < windowSize; turn++) {
        int index = start + turn;
        if (!isFirstPass) index = round(winnersFrom(ivec4(row, index)).x);
        float candidate = sourceFrom(ivec4(row, index)).x;
        // Unless NaN is ruled out, a compiler may make this a minimum or maximum, which drops it.
        if (!any(hasNanBits(vec4(candidate, best, 0, 0))) && (isMax ? candidate > best : candidate < best)) {
          best = candidate;
          bestIndex = index;
        }
      }
      return float(bestIndex);
    }

    ${eachValue()}
  `,
);

type Pass = [extreme: 'min' | 'max', isFirstPass: boolean];

function search(
  { inputs, output }: Op,
  windowSize: number,
  ...[extreme, isFirstPass]: Pass
): Shader {
  const [source, winners = source] = inputs;
  return {
    source: text(),
    samplers: { source, winners },
    uniforms: {
      isFirstPass,
      isMax: extreme === 'max',
      windowSize,
      dropsAxis: output.shape.length < source.shape.length,
      batchStep: as4D(output.shape)[1],
    },
  };
}

/** A packed fragment searches four windows. A last window that is short would read outside. */
function passOf(code: string, inputShapes: number[][]): [windowSize: number, ...Pass] | undefined {
  const [windowSize] = numbersIn(code, /i < (\d+)/)!;
  if (4 * (windowSize + 1) > MAX_TURNS || inputShapes.at(-1)!.at(-1)! % windowSize) return;
  const extreme = /candidate >|greaterThan/.test(code) ? 'max' : 'min';
  return [windowSize, extreme, inputShapes.length === 1];
}

export const argMinMax = kernel<[{ windowSize: number }, ...Pass]>({
  name: 'ArgMinMax',
  telltale: /int bestIndex/,
  example: [{ windowSize: 7 }, 'max', false],
  reads: 'values',
  argumentsOf({ userCode, inputShapes }) {
    const pass = passOf(userCode, inputShapes);
    return pass && [{ windowSize: pass[0] }, pass[1], pass[2]];
  },
  shader: (op, { windowSize }, ...pass) => search(op, windowSize, ...pass),
});

export const argMinMaxPacked = kernel<[shape: number[], windowSize: number, ...Pass]>({
  name: 'ArgMinMaxPacked',
  telltale: /vec4 bestIndex/,
  example: [[2, 5, 21], 7, 'max', false],
  reads: 'values',
  argumentsOf({ userCode, inputShapes }) {
    const pass = passOf(userCode, inputShapes);
    return pass && [inputShapes.at(-1)!, ...pass];
  },
  shader: (op, _shape, ...pass) => search(op, ...pass),
});
