// A projective transform of images.
import { byCoordinates } from '../inputs.js';
import { kernel, numbersIn } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, repeat, shaderText } from '../text.js';

/** What lies outside the image. TF.js numbers these from 1. */
const FILL_MODES = ['constant', 'reflect', 'wrap', 'nearest'];

const text = shaderText(
  'transform',
  () => glsl`
    ${byCoordinates('image')}
    ${byCoordinates('matrices')}
    // The width, and then the height.
    uniform vec2 size;
    uniform int fillMode;
    uniform bool isNearest;
    uniform float filler;

    float reflected(float x, float side) {
      float period = 2.0 * side;
      float turned = x - period * float(int(x / period));
      if (x < 0.0) return turned < -side ? turned + period : -turned - 1.0;
      return x > side - 1.0 ? (turned < side ? turned : period - turned - 1.0) : x;
    }

    float wrapped(float x, float side) {
      float periods = float(int(x / max(side - 1.0, 1.0)));
      return x < 0.0 ? x + side * (1.0 - periods) : x > side - 1.0 ? x - side * periods : x;
    }

    float intoImage(float x, float side) {
      float moved = fillMode == 1 ? reflected(x, side) : fillMode == 2 ? wrapped(x, side) : x;
      return fillMode == 0 ? x : clamp(moved, 0.0, side - 1.0);
    }

    float pixel(ivec4 at, float x, float y) {
      at.zy = ivec2(x, y);
      float value = imageFrom(at).x;
      return all(lessThan(uvec2(at.zy), uvec2(size))) ? value : filler;
    }

    float valueAt(ivec4 at) {
      ${repeat(8, (n) => glsl`float m${n} = matricesFrom(ivec4(0, 0, at.x, ${n})).x;`)}
      vec2 to = vec2(at.zy);
      float depth = m6 * to.x + m7 * to.y + 1.0;
      if (depth == 0.0) return filler;
      float x = intoImage((m0 * to.x + m1 * to.y + m2) / depth, size.x);
      float y = intoImage((m3 * to.x + m4 * to.y + m5) / depth, size.y);
      vec2 low = floor(vec2(x, y) + (isNearest ? 0.5 : 0.0));
      vec2 high = low + 1.0;
      float corner = pixel(at, low.x, low.y);
      if (isNearest) return corner;
      float top = (high.x - x) * corner + (x - low.x) * pixel(at, high.x, low.y);
      float bottom = (high.x - x) * pixel(at, low.x, high.y) + (x - low.x) * pixel(at, high.x, high.y);
      return (high.y - y) * top + (y - low.y) * bottom;
    }

    ${eachValue()}
  `,
);

type Args = [
  height: number,
  width: number,
  interpolation: string,
  fillMode: string,
  filler: number,
  output: number[],
];

export const transform = kernel<Args>({
  name: 'Transform',
  telltale: /getTransforms/,
  example: [5, 7, 'bilinear', 'wrap', 1.5, [2, 4, 6, 3]],
  reads: 'values',
  argumentsOf({ userCode, inputShapes: [[images, height, width], [matrices]], outputShape }) {
    const [filler] = numbersIn(userCode, /outputValue = float\(([^)]*)/)!;
    const [mode] = numbersIn(userCode, /if\((\d) == 2/)!;
    // With one matrix for several images, TF.js may read outside it.
    if (!Number.isFinite(filler) || matrices !== images) return;
    const interpolation = userCode.includes('(1 == 1)') ? 'nearest' : 'bilinear';
    return [height, width, interpolation, FILL_MODES[mode - 1], filler, outputShape];
  },
  shader: ({ inputs: [image, matrices] }, height, width, interpolation, fillMode, filler) => ({
    source: text(),
    samplers: { image, matrices },
    uniforms: {
      size: [width, height],
      fillMode: FILL_MODES.indexOf(fillMode),
      isNearest: interpolation === 'nearest',
      filler,
    },
  }),
});
