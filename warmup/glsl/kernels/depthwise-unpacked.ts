// TF.js convolves a value at a time where a channel has several outputs, or the stride is over 2.
import type { FusedArgs } from '../fused.js';
import { byCoordinates } from '../inputs.js';
import { kernel, MAX_TURNS } from '../kernel.js';
import { eachValue } from '../output.js';
import { asFunction, snippetIn } from '../snippets.js';
import { glsl, shaderText } from '../text.js';

/** A probe goes round `activation`, which is TF.js's code. */
const text = shaderText(
  'depthwiseUnpacked',
  (activation: string) => glsl`
    ${['image', 'taps', 'bias', 'slope'].map(byCoordinates).join('')}
    ${asFunction('float activate(float x,float a,float b)', activation)}
    // Each of these is for the rows, and then for the columns.
    uniform ivec2 imageSize;
    uniform ivec2 strides;
    uniform ivec2 pads;
    uniform ivec2 dilations;
    uniform int filterHeight;
    uniform int filterWidth;
    uniform int multiplier;
    uniform bool hasBias;
    uniform bool isProbe;

    float valueAt(ivec4 at) {
      ivec2 channel = divide(at.w, multiplier);
      float sum = 0.0;
      for (int row = 0; row < filterHeight; row++) {
        for (int column = 0; column < filterWidth; column++) {
          ivec2 from = at.yz * strides - pads + ivec2(row, column) * dilations;
          float term = imageFrom(ivec4(at.x, from, channel.x)).x * tapsFrom(ivec4(row, column, channel)).x;
          sum = either(all(lessThan(uvec2(from), uvec2(imageSize))), sum + term, sum);
        }
      }
      sum = either(hasBias, sum + biasFrom(at).x, sum);
      return isProbe ? sum + float(hasNanBits(sum)) : activate(sum, sum, slopeFrom(at).x);
    }

    ${eachValue()}
  `,
);

/** The part of TF.js's `Conv2DInfo` that its class reads. */
const convInfo = (
  outShape: number[],
  [filterHeight, filterWidth, inChannels]: number[],
): object => ({
  outShape,
  filterHeight,
  filterWidth,
  inChannels,
  outChannels: outShape[3],
});

const ACTIVATION = /activation\(float \w\) \{(?:\s*float b = get\w+\(\);)?([^]*?)\}\s*void main/;

export const depthwiseUnpacked = kernel<[info: object, ...FusedArgs]>({
  name: 'DepthwiseConv2D',
  telltale: /dotProd \+= xVal \* wVal/,
  example: [convInfo([1, 5, 7, 12], [3, 4, 6]), true, 'return a;', true, false],
  reads: 'values',

  argumentsOf({ userCode, variableNames: names, inputShapes: [, filter, ...rest], outputShape }) {
    const fits = (shape: number[]): boolean =>
      shape.every((size, axis) => size === 1 || size === outputShape.at(axis - shape.length));
    if (filter[0] * (filter[1] + 1) > MAX_TURNS || !rest.every(fits)) return;
    return [
      convInfo(outputShape, filter),
      names.includes('bias'),
      snippetIn(userCode, ACTIVATION) ?? null,
      names.includes('preluActivationWeights'),
      names.includes('leakyreluAlpha'),
    ];
  },

  shader({ inputs: [image, taps, ...rest], custom }, _, hasBias, activation) {
    const [pads, strides, dilations, imageSize] = custom;
    const [filterHeight, filterWidth, , multiplier] = taps.shape;
    return {
      source: text(activation ?? 'return x;'),
      samplers: { image, taps, bias: hasBias ? rest[0] : undefined, slope: rest[+hasBias] },
      uniforms: { imageSize, strides, pads, dilations, filterHeight, filterWidth, multiplier, hasBias }, // prettier-ignore
    };
  },
});
