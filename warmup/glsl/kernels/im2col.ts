import { stridesOf } from '../../util/shapes.js';
import { texelShape } from '../../webgl/layout.js';
import { reciprocalOf } from '../divide.js';
import { byTexel, texelUniforms } from '../inputs.js';
import { kernel } from '../kernel.js';
import { outputTexel, outputUniforms } from '../output.js';
import { glsl, shaderText } from '../text.js';

/** Unrolls a convolution's patches: a row for each tap of the filter, a column for each pixel. */
const text = shaderText(
  () => glsl`
    ${outputTexel(3)}
    ${byTexel('image')}
    uniform ivec3 imageStrides;
    // Each of these is for the rows, and then for the columns.
    uniform ivec2 imageSize;
    uniform ivec2 matrixSize;
    uniform ivec2 strides;
    uniform ivec2 dilations;
    uniform ivec2 pads;
    // The pixels in a row of the result, the taps in a row of the filter, and the channels.
    uniform ivec3 counts;
    uniform vec3 reciprocals;

    ivec2 cornerOf(int pixel) {
      return divide(pixel, counts.x, reciprocals.x) * strides - pads;
    }

    // Gives how far from the corner a tap is, and its channel.
    ivec3 offsetOf(int tap) {
      ivec2 row = divide(tap, counts.y, reciprocals.y);
      ivec2 column = divide(row.y, counts.z, reciprocals.z);
      return ivec3(ivec2(row.x, column.x) * dilations, column.y);
    }

    float pick(int start, ivec2 corner, ivec3 offset, bool isInMatrix) {
      ivec2 at = corner + offset.xy;
      vec4 texel = imageTexel(start + at.x * imageStrides.y + (at.y >> 1) * imageStrides.z + (offset.z >> 1));
      vec2 pair = (at.y & 1) == 0 ? texel.xy : texel.zw;
      float value = (offset.z & 1) == 0 ? pair.x : pair.y;
      return isInMatrix && all(lessThan(uvec2(at), uvec2(imageSize))) ? value : 0.0;
    }

    void main() {
      ivec4 at = outputTexel();
      ivec2 first = 2 * at.zw;
      bvec2 hasNext = lessThan(first + 1, matrixSize);
      int start = at.y * imageStrides.x;
      ivec2 left = cornerOf(first.y), right = cornerOf(first.y + 1);
      ivec3 upper = offsetOf(first.x), lower = offsetOf(first.x + 1);
      outputColor = vec4(
        pick(start, left, upper, true),
        pick(start, right, upper, hasNext.y),
        pick(start, left, lower, hasNext.x),
        pick(start, right, lower, all(hasNext)));
    }
  `,
);

const CHANNELS_LAST = { dataFormat: 'channelsLast' };

export const im2Col = kernel<[output: number[], info: typeof CHANNELS_LAST]>({
  name: 'Im2ColPacked',
  telltale: /itemsPerBlockRow/,
  example: [[1, 5, 7], CHANNELS_LAST],
  reads: 'texels',
  argumentsOf: ({ outputShape }) => [outputShape, CHANNELS_LAST],

  shader({ inputs: [image], output, custom }) {
    const [, pads, strides, dilations, [channels], [tapsPerRow], [pixelsPerRow]] = custom;
    const counts = [pixelsPerRow, tapsPerRow, channels];
    // Early versions of TF.js have no batch here.
    const shape = [1, ...image.shape].slice(-4);
    return {
      source: text(),
      samplers: { image },
      uniforms: {
        ...outputUniforms(output),
        ...texelUniforms('image', image),
        imageStrides: stridesOf(texelShape(shape, true)).slice(0, 3),
        imageSize: shape.slice(1, 3),
        matrixSize: output.shape.slice(-2),
        strides,
        dilations,
        pads,
        counts,
        reciprocals: counts.map(reciprocalOf),
      },
    };
  },
});
