// Resizing and cropping, by the nearest pixel or by the four around a position.
import { byCoordinates } from '../inputs.js';
import { kernel, numbersIn, type Kernel } from '../kernel.js';
import { is } from '../layout.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

/** Gives `imageAt`. A position is a row and a column, and the nearest pixel is found by rounding down. */
const SAMPLING = glsl`
  ${byCoordinates('image')}
  uniform ivec4 imageShape;
  uniform bool isNearest;

  float imageAt(int batch, vec2 position, int channel) {
    vec2 last = vec2(imageShape.yz - 1);
    ivec2 low = ivec2(clamp(position, vec2(0), last));
    float topLeft = imageFrom(ivec4(batch, low, channel)).x;
    if (isNearest) return topLeft;
    ivec2 high = ivec2(min(last, ceil(position)));
    float topRight = imageFrom(ivec4(batch, low.x, high.y, channel)).x;
    float bottomLeft = imageFrom(ivec4(batch, high.x, low.y, channel)).x;
    float bottomRight = imageFrom(ivec4(batch, high, channel)).x;
    vec2 share = position - vec2(low);
    float top = topLeft + (topRight - topLeft) * share.y;
    float bottom = bottomLeft + (bottomRight - bottomLeft) * share.y;
    return top + (bottom - top) * share.x;
  }
`;

export const resizeText = shaderText(
  'resize',
  () => glsl`
    ${SAMPLING}
    uniform vec2 ratios;
    // What is added to a position before it is scaled, and after.
    uniform vec2 shifts;

    float valueAt(ivec4 at) {
      return imageAt(at.x, (vec2(at.yz) + shifts.x) * ratios + shifts.y, at.w);
    }

    ${eachValue()}
  `,
);

type ResizeArgs = [
  input: number[],
  height: number,
  width: number,
  alignCorners: boolean,
  halfPixelCenters: boolean,
];

/** How many pixels of the input a step in the output spans: down, and then across. */
const ratiosOf = (input: number[], size: number[], alignCorners: boolean): number[] =>
  size.map((to, axis) => {
    const from = input[axis + 1];
    return alignCorners && to > 1 ? (from - 1) / (to - 1) : from / to;
  });

const resize = (name: string, telltale: RegExp, isNearest: boolean): Kernel =>
  kernel<ResizeArgs>({
    name,
    telltale,
    example: [[2, 5, 7, 3], 9, 4, true, true],
    reads: 'values',
    argumentsOf({ userCode, inputShapes: [input], outputShape: [, height, width] }) {
      const written = numbersIn(userCode, /RatioRC = vec\d\(([^)]*)/)!;
      // Where aligning the corners changes nothing in the code, it changes nothing at all.
      const alignCorners =
        userCode.includes('RC + 0.5)') ||
        ratiosOf(input, [height, width], false).some((ratio, axis) => ratio !== written[axis]);
      return [input, height, width, alignCorners, /yRC\) \+ vec/.test(userCode)];
    },
    shader({ inputs: [image] }, input, height, width, alignCorners, halfPixelCenters) {
      const centre = halfPixelCenters ? 0.5 : 0;
      const rounding = alignCorners ? 0.5 : 0;
      return {
        source: resizeText(),
        samplers: { image },
        uniforms: {
          imageShape: input,
          isNearest,
          ratios: ratiosOf(input, [height, width], alignCorners),
          shifts: [centre, isNearest ? rounding : -centre],
        },
      };
    },
  });

export const resizeBilinear = resize('ResizeBilinear', /sourceCeilRC/, false);
export const resizeNearest = resize('ResizeNearestNeighbor', /sourceNearestRC/, true);

const cropText = shaderText(
  'crop',
  () => glsl`
    ${SAMPLING}
    ${byCoordinates('boxes')}
    ${byCoordinates('owners')}
    uniform vec2 ratios;
    // Whether the crop has one row, and one column. Such a one is in the middle of the box.
    uniform bvec2 isSingle;
    uniform float filler;

    vec2 boxCorner(int box, int first) {
      vec2 pair = boxesFrom(ivec4(0, 0, box, first)).xy;
      return vec2(pair.x, either(${is('boxes', 'packed')}, pair.y, boxesFrom(ivec4(0, 0, box, first + 1)).x));
    }

    float valueAt(ivec4 at) {
      vec2 start = boxCorner(at.x, 0);
      vec2 end = boxCorner(at.x, 2);
      vec2 last = vec2(imageShape.yz - 1);
      vec2 stepped = start * last + vec2(at.yz) * ((end - start) * ratios);
      vec2 middle = 0.5 * (start + end) * last;
      vec2 position = vec2(either(isSingle.x, middle.x, stepped.x), either(isSingle.y, middle.y, stepped.y));
      // TF.js only checks the index of a box's image, and then takes the image at the box's own.
      int owner = round(ownersFrom(ivec4(0, 0, 0, at.x)).x);
      float value = imageAt(at.x, position + either(isNearest, 0.5, 0.0), at.w);
      bool isOutside = any(lessThan(position, vec2(0))) || any(greaterThan(position, last));
      return either(uint(owner) < uint(imageShape.x), either(isOutside, filler, value), 0.0);
    }

    ${eachValue()}
  `,
);

type CropArgs = [image: number[], boxes: number[], size: number[], method: string, filler: number];

export const cropAndResize = kernel<CropArgs>({
  name: 'CropAndResize',
  telltale: /getBoxInd/,
  example: [[2, 5, 7, 3], [2, 4], [9, 4], 'bilinear', 1.5],
  reads: 'values',
  argumentsOf({ userCode, inputShapes: [image, boxes], outputShape }) {
    const [filler] = numbersIn(userCode, /setOutput\(float\(([^)]*)/)!;
    // With more boxes than images, TF.js reads outside the batch, unless that is of one image.
    if (!Number.isFinite(filler) || (image[0] > 1 && boxes[0] > image[0])) return;
    const method = userCode.includes('if(1 == 1)') ? 'bilinear' : 'nearest';
    return [image, boxes, outputShape.slice(1, 3), method, filler];
  },
  shader: ({ inputs: [image, boxes, owners] }, shape, _boxes, size, method, filler) => ({
    source: cropText(),
    samplers: { image, boxes, owners },
    uniforms: {
      imageShape: shape,
      isNearest: method === 'nearest',
      ratios: ratiosOf(shape, size, true),
      isSingle: size.map((side) => side === 1),
      filler,
    },
  }),
});
