import { byTexel } from '../inputs.js';
import { kernel } from '../kernel.js';
import { outputTexel } from '../output.js';
import { glsl, shaderText } from '../text.js';

/** Unrolls a convolution's patches: a row for each tap of the filter, a column for each pixel. */
export const im2ColText = shaderText(
  'im2col',
  () => glsl`
    ${outputTexel(3)}
    ${byTexel('image')}
    // Each of these is for the rows, and then for the columns.
    uniform ivec2 imageSize;
    uniform ivec2 strides;
    uniform ivec2 dilations;
    uniform ivec2 pads;
    // The pixels in a row of the result, the taps in a row of the filter, and the channels.
    uniform ivec3 counts;

    ivec2 cornerOf(int pixel) {
      return divide(pixel, counts.x) * strides - pads;
    }

    // Gives how far from the corner a tap is, and its channel.
    ivec3 offsetOf(int tap) {
      ivec2 row = divide(tap, counts.y);
      ivec2 column = divide(row.y, counts.z);
      return ivec3(ivec2(row.x, column.x) * dilations, column.y);
    }

    float pick(int start, ivec2 corner, ivec3 offset) {
      ivec2 at = corner + offset.xy;
      vec4 texel = imageTexel(start + at.x * imageLayout.y + (at.y >> 1) * imageLayout.z + (offset.z >> 1));
      float value = laneOf(texel, ivec2(at.y, offset.z) & 1);
      return either(all(lessThan(uvec2(at), uvec2(imageSize))), value, 0.0);
    }

    void main() {
      ivec4 at = outputTexel();
      ivec2 first = 2 * at.zw;
      int start = at.y * imageLayout.x;
      ivec2 left = cornerOf(first.y), right = cornerOf(first.y + 1);
      ivec3 upper = offsetOf(first.x), lower = offsetOf(first.x + 1);
      outputColor = clearUnused(vec4(
        pick(start, left, upper),
        pick(start, right, upper),
        pick(start, left, lower),
        pick(start, right, lower)));
    }
  `,
);

/** The part of TF.js's `Conv2DInfo` that its class reads. Since TF.js 3.8 that is only the format. */
const convInfo = ([
  inShape,
  [top, left],
  strides,
  dilations,
  [inChannels],
  [taps],
  [outWidth],
]: number[][]): object => ({
  dataFormat: 'channelsLast',
  inShape,
  inChannels,
  outWidth,
  filterWidth: taps / inChannels,
  padInfo: { top, left },
  strideHeight: strides[0],
  strideWidth: strides[1],
  dilationHeight: dilations[0],
  dilationWidth: dilations[1],
});

export const im2Col = kernel<[output: number[], info: object]>({
  name: 'Im2ColPacked',
  telltale: /blockIndex/,
  example: [[1, 5, 7], convInfo([[8, 9, 3], [1, 2], [4, 5], [6, 7], [3], [6], [11]])], // prettier-ignore
  reads: 'texels',
  argumentsOf: ({ outputShape, custom }) => [outputShape, convInfo(custom)],

  shader({ inputs: [image], custom }) {
    const [, pads, strides, dilations, [channels], [tapsPerRow], [pixelsPerRow]] = custom;
    const counts = [pixelsPerRow, tapsPerRow, channels];
    return {
      source: im2ColText(),
      samplers: { image },
      uniforms: {
        imageSize: image.shape.slice(-3, -1),
        strides,
        dilations,
        pads,
        counts,
      },
    };
  },
});
