import { fused, FUSED_EXAMPLE, fusedArgumentsOf, fusedShader, type FusedArgs } from '../fused.js';
import { byTexel } from '../inputs.js';
import { kernel, MAX_TURNS } from '../kernel.js';
import { outputTexel } from '../output.js';
import { glsl, repeat, shaderText } from '../text.js';

/**
 * A texel holds two channels of two neighbouring columns. Three texels have all the columns that
 * three neighbouring taps need at either stride, so a turn takes that many taps, unless they are dilated.
 */
export const depthwiseText = shaderText(
  'depthwise',
  (activation: string, areRows: boolean) => glsl`
    ${outputTexel()}
    ${byTexel('image')}
    ${byTexel('taps')}
    ${fused(activation, areRows)}
    // Each of these is for the rows, and then for the columns.
    uniform ivec2 imageSize;
    uniform ivec2 strides;
    uniform ivec2 pads;
    uniform ivec2 dilations;
    uniform int filterHeight;
    uniform int filterWidth;
    uniform int turns;
    // TF.js starts its sum from a tiny number, and so that is part of the rounding.
    uniform float tiny;

    void main() {
      ivec4 at = outputTexel();
      int tapsPerTurn = dilations.y > 1 ? 1 : 3;
      vec4 sum = vec4(tiny);
      for (int row = 0; row < filterHeight; row++) {
        int y = at.y * strides.x - pads.x + row * dilations.x;
        vec4 withRow = sum;
        for (int turn = 0; turn < turns; turn++) {
          int tap = turn * tapsPerTurn;
          int shift = tap * dilations.y - pads.y;
          int x = 2 * at.z * strides.y + shift;
          int inImage = imageIndex(ivec4(at.x, y, x >> 1, at.w));
          int inTaps = row * tapsLayout.x + tap * tapsLayout.y + at.w;
          ${repeat(3, (n) => glsl`vec4 texel${n} = imageTexel(inImage + ${n} * imageLayout.z);`)}
          ${repeat(5, (n) => glsl`vec2 column${n} = either(uint(x + ${n}) < uint(imageSize.y), either((shift & 1) == 1, ${pair(n + 1)}, ${pair(n)}), vec2(0));`)}
          ${repeat(3, (n) => glsl`withRow = either(${n} < min(tapsPerTurn, filterWidth - tap), withRow + vec4(column${n}, either(strides.y == 2, column${n + 2}, column${n + 1})) * tapsTexel(inTaps + ${n} * tapsLayout.y).xzxz, withRow);`)}
        }
        sum = either(uint(y) < uint(imageSize.x), withRow, sum);
      }
      outputColor = finish(sum - tiny, at);
    }
  `,
);

/** The two channels of the nth column among the texels that were read. */
const pair = (n: number): string => `texel${n >> 1}.${n & 1 ? 'zw' : 'xy'}`;

interface ConvInfo {
  outShape: number[];
  inChannels: number;
  outChannels: number;
  filterHeight: number;
  filterWidth: number;
  strideWidth: number;
  dilationWidth: number;
  padInfo: { left: number };
}

function convInfo(
  outShape: number[],
  filter: number[],
  strideWidth: number,
  dilationWidth: number,
  left: number,
): ConvInfo {
  const [filterHeight, filterWidth, inChannels] = filter;
  const sizes = { outShape, inChannels, outChannels: inChannels, filterHeight, filterWidth };
  return { ...sizes, strideWidth, dilationWidth, padInfo: { left } };
}

export const depthwise = kernel<[ConvInfo, ...FusedArgs]>({
  name: 'DepthwiseConvPacked2D',
  telltale: /xTexelC0Ready/,
  example: [convInfo([1, 5, 7, 6], [3, 3, 6], 2, 1, 1), ...FUSED_EXAMPLE],
  reads: 'texels',

  argumentsOf(program) {
    const [, filter] = program.inputShapes;
    const [pads, strides, dilations] = program.custom;
    const ending = fusedArgumentsOf(program);
    const fits = filter[0] * (filter[1] + 1) <= MAX_TURNS && filter[3] === 1 && pads[1] >= 0;
    if (!ending || !fits || strides[1] > (dilations[1] > 1 ? 1 : 2)) return;
    return [convInfo(program.outputShape, filter, strides[1], dilations[1], pads[1]), ...ending];
  },

  shader(op, { filterHeight, filterWidth }, ...ending) {
    const [image, taps] = op.inputs;
    const [pads, strides, dilations, imageSize] = op.custom;
    const tapsPerTurn = dilations[1] > 1 ? 1 : 3;
    return fusedShader(op, ending, depthwiseText, {
      samplers: { image, taps },
      uniforms: {
        imageSize,
        strides,
        pads,
        dilations,
        filterHeight,
        filterWidth,
        turns: Math.ceil(filterWidth / tapsPerTurn),
        tiny: 1e-15,
      },
    });
  },
});
