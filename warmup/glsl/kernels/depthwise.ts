import { sizeOf } from '../../util/shapes.js';
import { texelShape } from '../../webgl/layout.js';
import {
  fused,
  FUSED_EXAMPLE,
  fusedArgumentsOf,
  fusedShader,
  type Ending,
  type FusedArgs,
} from '../fused.js';
import { texelUniforms } from '../inputs.js';
import { kernel, MAX_TURNS } from '../kernel.js';
import { outputTexel } from '../output.js';
import { glsl, repeat, shaderText } from '../text.js';
import { Axis, byWalking, placeType, type Direction } from '../walk.js';

/** A row of the filter is unrolled, so a wider one would make a long text. */
const MAX_FILTER_WIDTH = 9;

/**
 * A texel holds two channels of two neighbouring columns. For each row of the filter this reads the
 * texels that either stride could need, once each, and picks the columns out of them.
 */
const text = shaderText((direction: Direction, filterWidth: number, ...ending: Ending) => {
  const columns = filterWidth + 2;
  return glsl`
    ${placeType(direction)}
    ${outputTexel()}
    ${byWalking('image', direction)}
    ${byWalking('taps', direction)}
    ${fused(...ending)}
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
      Place imageStart = imageMove(imagePlace(at.x * imageBatchStride + at.w), corner.y >> 1, imageAcross);
      Place tapsStart = tapsPlace(at.w);
      ${repeat(columns, (n) => glsl`bool hasColumn${n} = uint(corner.y + ${n}) < uint(imageSize.y);`)}

      // TF.js starts from this number too, and so it is part of the rounding.
      vec4 sum = vec4(1e-15);
      for (int row = 0; row < filterHeight; row++) {
        int y = corner.x + row * rowDilation;
        Place imageRow = imageMove(imageStart, y, imageDown);
        Place tapsRow = tapsMove(tapsStart, row, tapsDown);
        vec4 withRow = sum;
        ${repeat((columns + 2) >> 1, (n) => glsl`vec4 texel${n} = imageAt(imageMove(imageRow, ${n}, imageAcross));`)}
        ${repeat(columns, (n) => glsl`vec2 column${n} = hasColumn${n} ? (startsOdd ? ${pair(n + 1)} : ${pair(n)}) : vec2(0);`)}
        ${repeat(filterWidth, (n) => glsl`withRow += vec4(column${n}, skipsColumn ? column${n + 2} : column${n + 1}) * tapsAt(tapsMove(tapsRow, ${n}, tapsAcross)).xzxz;`)}
        sum = uint(y) < uint(imageSize.x) ? withRow : sum;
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
    const axes = [
      ...[1, 2].map((axis) => new Axis(image, imageExtent, axis)),
      ...[0, 1].map((axis) => new Axis(taps, tapsExtent, axis)),
    ];
    const direction =
      (['down', 'straight'] as const).find((way) => axes.every((axis) => axis.runs(way))) ??
      'wrapping';
    const [imageDown, imageAcross, tapsDown, tapsAcross] = axes.map((axis) => axis.step(direction));
    return fusedShader(op, ending, (...end) => text(direction, filterWidth, ...end), {
      samplers: { image, taps },
      uniforms: {
        ...texelUniforms('image', image),
        ...texelUniforms('taps', taps),
        imageBatchStride: sizeOf(imageExtent.slice(1)),
        imageDown,
        imageAcross,
        tapsDown,
        tapsAcross,
        imageSize,
        strides,
        pads,
        rowDilation,
        filterHeight,
      },
    });
  },
});
