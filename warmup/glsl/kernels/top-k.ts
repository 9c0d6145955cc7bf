// TF.js sorts bitonically: it swaps pairs of indices, and merges runs by keeping the better of each pair.
import { byCoordinates } from '../inputs.js';
import { kernel, type Kernel, type UniformValues } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

const text = shaderText(
  'topK',
  () => glsl`
    ${byCoordinates('source')}
    ${byCoordinates('order')}
    uniform int count;
    uniform bool isFirstPass;
    uniform bool merges;
    // Both are powers of two: how far apart a pair is, and the length of a sorted run.
    uniform int gap;
    uniform int run;
    // What stands past the end of a row.
    uniform float least;

    float valueAt(ivec4 at) {
      ivec2 pair = (merges ? 2 * at.w - (at.w & (gap - 1)) : at.w & ~gap) + ivec2(0, gap);
      vec2 ordered = vec2(orderFrom(ivec4(at.xyz, pair.x)).x, orderFrom(ivec4(at.xyz, pair.y)).x);
      pair = isFirstPass ? pair : ivec2(ordered);
      float first = sourceFrom(ivec4(at.xyz, pair.x)).x;
      float second = sourceFrom(ivec4(at.xyz, pair.y)).x;
      first = pair.x < count ? first : least;
      second = pair.y < count ? second : merges ? first : least;
      bool isInOrder = first > second || (first == second && (merges || pair.y > pair.x));
      bool takesSecond = merges ? !isInOrder : ((at.w & run) != 0) == isInOrder != ((at.w & gap) != 0);
      return float(takesSecond ? pair.y : pair.x);
    }

    ${eachValue()}
  `,
);

const pass = (name: string, telltale: RegExp, own: (custom: number[]) => UniformValues): Kernel =>
  kernel<[shape: number[]]>({
    name,
    telltale,
    example: [[2, 8]],
    reads: 'values',
    argumentsOf: ({ outputShape }) => [outputShape],
    shader({ inputs: [source, order], custom }) {
      const [count, isFirstPass, ...rest] = custom.flat();
      return {
        source: text(),
        samplers: { source, order },
        uniforms: { count, isFirstPass, ...own(rest) },
      };
    },
  });

export const swap = pass('Swap', /isFirstInPair/, ([least, run, gap]) => ({
  merges: false,
  least,
  run,
  gap,
}));

export const merge = pass('Merge', /elemIdx \* 2/, ([gap]) => ({ merges: true, least: 0, gap }));
