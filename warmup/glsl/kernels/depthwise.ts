import { stridesOf } from '../../util/shapes.js';
import { texelShape } from '../../webgl/layout.js';
import {
  fused,
  FUSED_EXAMPLE,
  fusedArgumentsOf,
  fusedData,
  isFusedAligned,
  ownActivation,
  type FusedArgs,
} from '../fused.js';
import { texelUniforms } from '../inputs.js';
import { kernel, MAX_TURNS } from '../kernel.js';
import { outputTexel, outputUniforms } from '../output.js';
import { glsl, repeat, shaderText } from '../text.js';
import { byWalking, runsStraight, stepAlong, walkTypes } from '../walk.js';

/** A row of the filter is unrolled, so a wider one would make a long text. */
const MAX_FILTER_WIDTH = 9;

/**
 * A texel holds two channels of two neighbouring columns. For each row of the filter this reads the
 * texels that either stride could need, once each, and picks the columns out of them.
 */
const text = shaderText((isStraight: boolean, filterWidth: number, activation: string) => {
  const columns = filterWidth + 2;
  return glsl`
    ${walkTypes(isStraight)}
    ${outputTexel()}
    ${byWalking('image', isStraight)}
    ${byWalking('taps', isStraight)}
    ${fused(isStraight, activation)}
    uniform int imageBatchStride;
    uniform Place imageDown;
    uniform Place imageAcross;
    uniform Place tapsDown;
    uniform Place tapsAcross;
    // Each of these three is for the rows, and then for the columns.
    uniform ivec2 imageSize;
    uniform ivec2 strides;
    uniform ivec2 pads;
    uniform int rowDilation;
    uniform int filterHeight;

    void main() {
      ivec4 at = outputTexel();
      ivec2 corner = ivec2(at.y, 2 * at.z) * strides - pads;
      bool startsOdd = (pads.y & 1) == 1;
      bool skipsColumn = strides.y == 2;
      Place imageStart = imagePlace(at.x * imageBatchStride + at.w) + Count(corner.y >> 1) * imageAcross;
      Place tapsStart = tapsPlace(at.w);
      ${repeat(columns, (n) => glsl`bool hasColumn${n} = uint(corner.y + ${n}) < uint(imageSize.y);`)}

      // TF.js starts from this number too, and so it is part of the rounding.
      vec4 sum = vec4(1e-15);
      for (int row = 0; row < filterHeight; row++) {
        int y = corner.x + row * rowDilation;
        if (uint(y) < uint(imageSize.x)) {
          Place imageRow = imageStart + Count(y) * imageDown;
          Place tapsRow = tapsStart + Count(row) * tapsDown;
          ${repeat((columns + 2) >> 1, (n) => glsl`vec4 texel${n} = imageAt(imageRow + Count(${n}) * imageAcross);`)}
          ${repeat(columns, (n) => glsl`vec2 column${n} = hasColumn${n} ? (startsOdd ? ${pair(n + 1)} : ${pair(n)}) : vec2(0);`)}
          ${repeat(filterWidth, (n) => glsl`sum += vec4(column${n}, skipsColumn ? column${n + 2} : column${n + 1}) * tapsAt(tapsRow + Count(${n}) * tapsAcross).xzxz;`)}
        }
      }
      outputColor = finish(sum - 1e-15, at);
    }
  `;
});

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
  left: number,
): ConvInfo {
  const [filterHeight, filterWidth, inChannels] = filter;
  const sizes = { outShape, inChannels, outChannels: inChannels, filterHeight, filterWidth };
  return { ...sizes, strideWidth, dilationWidth: 1, padInfo: { left } };
}

export const depthwise = kernel<[ConvInfo, ...FusedArgs]>({
  name: 'DepthwiseConvPacked2D',
  telltale: /xTexelC0Ready/,
  example: [convInfo([1, 5, 7, 6], [3, 3, 6], 2, 1), ...FUSED_EXAMPLE],
  reads: 'texels',

  argumentsOf(program) {
    const [, filter] = program.inputShapes;
    const [pads, strides, dilations] = program.custom;
    const ending = fusedArgumentsOf(program);
    const fits = filter[0] <= MAX_TURNS && filter[1] <= MAX_FILTER_WIDTH && filter[3] === 1;
    if (!ending || !fits || strides[1] > 2 || dilations[1] !== 1 || pads[1] < 0) return;
    return [convInfo(program.outputShape, filter, strides[1], pads[1]), ...ending];
  },

  shader(op, { filterHeight, filterWidth }, ...ending) {
    const [image, taps] = op.inputs;
    const [pads, strides, [rowDilation], imageSize] = op.custom;
    const [imageExtent, tapsExtent] = [image, taps].map(({ shape }) => texelShape(shape, true));
    const isStraight =
      [1, 2].every((axis) => runsStraight(image, imageExtent, axis)) &&
      [0, 1].every((axis) => runsStraight(taps, tapsExtent, axis)) &&
      isFusedAligned(op);
    const { samplers, uniforms } = fusedData(op, isStraight, ending);
    return {
      source: text(isStraight, filterWidth, ownActivation(ending)),
      samplers: { image, taps, ...samplers },
      uniforms: {
        ...uniforms,
        ...outputUniforms(op.output),
        ...texelUniforms('image', image),
        ...texelUniforms('taps', taps),
        imageBatchStride: stridesOf(imageExtent)[0],
        imageDown: stepAlong(image, imageExtent, 1, isStraight),
        imageAcross: stepAlong(image, imageExtent, 2, isStraight),
        tapsDown: stepAlong(taps, tapsExtent, 0, isStraight),
        tapsAcross: stepAlong(taps, tapsExtent, 1, isStraight),
        imageSize,
        strides,
        pads,
        rowDilation,
        filterHeight,
      },
    };
  },
});
