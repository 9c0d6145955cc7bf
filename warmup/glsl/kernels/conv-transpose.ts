// The transposed convolution, which is also the gradient of a convolution's input.
import { byCoordinates } from '../inputs.js';
import { kernel, MAX_TURNS, numbersIn } from '../kernel.js';
import { is } from '../layout.js';
import { outputTexel } from '../output.js';
import { glsl, shaderText } from '../text.js';

/** If packed, a fragment has two channels of two columns, and a turn takes two channels of the image. */
const text = shaderText(
  'convTranspose',
  () => glsl`
    ${outputTexel()}
    ${byCoordinates('image')}
    ${byCoordinates('taps')}
    // Each of these three is for the rows, and then for the columns.
    uniform ivec2 imageSize;
    uniform ivec2 strides;
    uniform ivec2 pads;
    uniform int filterHeight;
    uniform int filterWidth;
    uniform int channels;
    uniform int turns;
    uniform bool channelsLead;

    // The row or column of the image that a tap takes to a place, or -1 if none.
    int origin(int place, int stride, int size) {
      ivec2 steps = divide(max(place, 0), stride);
      return place >= 0 && steps.y == 0 && steps.x < size ? steps.x : -1;
    }

    vec2 imagePair(ivec4 at, bool isPair) {
      vec2 pair = imageFrom(channelsLead ? at.xwyz : at).xy;
      return vec2(pair.x, isPair ? pair.y : 0.0);
    }

    void main() {
      bool isPacked = ${is('output', 'packed')};
      ivec4 at = inLane(outputTexel(), 0);
      at = channelsLead ? at.xzwy : at;
      vec4 sum = vec4(0);
      for (int row = 0; row < filterHeight; row++) {
        int y = origin(at.y - pads.x + row, strides.x, imageSize.x);
        for (int column = 0; column < filterWidth; column++) {
          int left = origin(at.z - pads.y + column, strides.y, imageSize.y);
          int right = isPacked ? origin(at.z - pads.y + column + 1, strides.y, imageSize.y) : -1;
          if (y >= 0 && max(left, right) >= 0) {
            for (int turn = 0; turn < turns; turn++) {
              int channel = turn << int(isPacked);
              bool isPair = isPacked && channel + 1 < channels;
              vec4 weights = tapsFrom(ivec4(filterHeight - 1 - row, filterWidth - 1 - column, at.w, channel));
              weights.yw = isPair ? weights.yw : vec2(0);
              vec2 first = imagePair(ivec4(at.x, y, left < 0 ? right : left, channel), isPair);
              vec2 second = first;
              if (isPacked && strides.y == 1) second = imagePair(ivec4(at.x, y, right, channel), isPair);
              if (left >= 0) sum.xy += vec2(dot(first, weights.xy), dot(first, weights.zw));
              if (right >= 0) sum.zw += vec2(dot(second, weights.xy), dot(second, weights.zw));
            }
          }
        }
      }
      outputColor = isPacked ? clearUnused(sum) : vec4(sum.x, 0, 0, 0);
    }
  `,
);

/** The part of TF.js's `Conv2DInfo` that its classes read. It describes the forward convolution. */
interface ConvInfo {
  inShape: number[];
  filterHeight: number;
  filterWidth: number;
  outHeight: number;
  outWidth: number;
  outChannels: number;
  strideHeight: number;
  strideWidth: number;
  dataFormat: string;
  padInfo: { top: number; left: number };
}

function convInfo(
  inShape: number[],
  [filterHeight, filterWidth, , outChannels]: number[],
  [outHeight, outWidth]: number[],
  [strideHeight, strideWidth]: number[],
  [top, left]: number[],
  dataFormat: string,
): ConvInfo {
  const sizes = { inShape, filterHeight, filterWidth, outHeight, outWidth, outChannels };
  const padInfo = { top: filterHeight - 1 - top, left: filterWidth - 1 - left };
  return { ...sizes, strideHeight, strideWidth, dataFormat, padInfo };
}

export const convTranspose = kernel<[ConvInfo]>({
  name: 'Conv2DDerInput',
  telltale: /wRPerm/,
  example: [convInfo([1, 9, 11, 2], [3, 4, 2, 5], [5, 7], [2, 3], [1, 2], 'channelsLast')],
  reads: 'texels',
  argumentsOf({ userCode, inputShapes: [image, filter], outputShape, custom }) {
    if (filter[0] * filter[1] * (filter[3] + 3) > MAX_TURNS) return;
    const channelsLead = userCode.includes('d1 = coords[1]');
    const size = channelsLead ? image.slice(2) : image.slice(1);
    // The packed class has them as a uniform.
    const strides =
      custom[0] ?? [/wR\) \/ (\d+)/, /wC\) \/ (\d+)/].flatMap((it) => numbersIn(userCode, it)!);
    const pads = numbersIn(userCode, /pads = ivec2\(([^)]*)/)!;
    return [
      convInfo(
        outputShape,
        filter,
        size,
        strides,
        pads,
        channelsLead ? 'channelsFirst' : 'channelsLast',
      ),
    ];
  },
  shader({ inputs: [image, taps], output, custom }, info) {
    const { filterHeight, filterWidth, outChannels, padInfo } = info;
    return {
      source: text(),
      samplers: { image, taps },
      uniforms: {
        imageSize: [info.outHeight, info.outWidth],
        strides: custom[0] ?? [info.strideHeight, info.strideWidth],
        pads: [filterHeight - 1 - padInfo.top, filterWidth - 1 - padInfo.left],
        filterHeight,
        filterWidth,
        channels: outChannels,
        turns: output.packed ? Math.ceil(outChannels / 2) : outChannels,
        channelsLead: info.dataFormat === 'channelsFirst',
      },
    };
  },
});
