// One pass of a cumulative sum or product: each value takes in the one that is `away` along its row.
import { byCoordinates } from '../inputs.js';
import { kernel } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

const text = shaderText(
  'cumulative',
  () => glsl`
    ${byCoordinates('source')}
    uniform int columns;
    uniform int away;
    uniform bool multiplies;
    // The last pass of an exclusive one only shifts the row.
    uniform bool shifts;

    float valueAt(ivec4 at) {
      float own = shifts ? float(multiplies) : sourceFrom(at).x;
      at.w += away;
      float other = sourceFrom(at).x;
      other = shifts ? other : multiplies ? own * other : own + other;
      return uint(at.w) < uint(columns) ? other : own;
    }

    ${eachValue()}
  `,
);

export const cumulative = kernel<[op: string, shape: number[], shifts: boolean, reverse: boolean]>({
  name: 'Cum',
  telltale: /int pow2/,
  example: ['*', [2, 5, 7], false, true],
  reads: 'values',
  argumentsOf: ({ userCode, outputShape }) => [
    userCode.includes('val *=') ? '*' : '+',
    outputShape,
    userCode.includes('end !='),
    userCode.includes('idx = end +'),
  ],
  shader: ({ inputs: [source], custom }, op, shape, shifts, reverse) => ({
    source: text(),
    samplers: { source },
    uniforms: {
      columns: shape.at(-1)!,
      away: (reverse ? 1 : -1) * (shifts ? 1 : 2 ** custom[0][0]),
      multiplies: op === '*',
      shifts,
    },
  }),
});
