import { kernel } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

/** The input holds the image as it is, with one pixel in each texel. */
const text = shaderText(
  'fromPixels',
  () => glsl`
    uniform sampler2D pixels;

    float valueAt(ivec4 at) {
      vec4 pixel = texelFetch(pixels, at.zy, 0);
      vec2 pair = at.w < 2 ? pixel.rg : pixel.ba;
      return floor(((at.w & 1) == 0 ? pair.x : pair.y) * 255.0 + 0.5);
    }

    ${eachValue()}
  `,
);

export const fromPixels = kernel<[shape: number[]]>({
  name: 'FromPixels',
  telltale: /value \* 255\.0/,
  example: [[5, 7, 3]],
  reads: 'values',
  argumentsOf: ({ outputShape }) => [outputShape],
  shader: ({ inputs: [pixels] }) => ({
    source: text(),
    samplers: { pixels },
  }),
});
