// The conditions in the table of `proven.ts`. Each says what goes wrong where it does not hold.
import type { Tensor } from '../../warmup/tfjs/engine.js';
import { sizeOf } from '../../warmup/util/shapes.js';
import { MAX_INTEGER, type Contents } from './contents.js';

type Pair = number | number[];

/** Those of TF.js's kernel attributes that the conditions read. */
interface Attrs {
  activation?: string;
  axis: Pair;
  batchDims?: number;
  begin: Pair;
  constantValue?: number;
  cropSize: number[];
  dataFormat?: string;
  depth: number;
  dilations?: Pair;
  dimRoundingMode?: string;
  dtype?: string;
  filterSize?: Pair;
  halfPixelCenters?: boolean;
  leakyreluAlpha?: number;
  method: string;
  offValue: number;
  onValue: number;
  pad: string | number | number[][];
  size?: Pair;
  strides: Pair;
  transposeA?: boolean;
  transposeB?: boolean;
  value?: unknown;
}

export type Condition = (
  inputs: Record<string, Tensor>,
  attrs: Attrs,
  contents: Contents,
) => unknown;

export const all =
  (...conditions: Condition[]): Condition =>
  (...call) =>
    conditions.every((condition) => condition(...call));

const tensorsOf = (inputs: Record<string, Tensor>): Tensor[] =>
  Object.values(inputs).filter(Boolean);
const along = (pair: Pair, axis: number): number => [pair].flat()[axis] ?? [pair].flat()[0];

/** WebGL refuses some ops past a rank, and an app must hear so now and not after the hand-over. */
export const upToRank =
  (rank: number): Condition =>
  (inputs) =>
    tensorsOf(inputs).every(({ shape }) => shape.length <= rank);

export const oneDtype: Condition = (inputs) =>
  new Set(tensorsOf(inputs).map(({ dtype }) => dtype)).size === 1;

/** Integers wrap where WebGL's floats do not. */
export const productFits: Condition = ({ x, a = x, b = x }, _, contents) =>
  contents.largest(a) * contents.largest(b) <= MAX_INTEGER;

export const sumFits: Condition = ({ x }, _, contents) =>
  contents.largest(x) * sizeOf(x.shape) <= MAX_INTEGER;

/** For a function of which a shader keeps few digits further out. */
export const within =
  (limit: number): Condition =>
  (inputs, _, contents) =>
    tensorsOf(inputs).every((x) => contents.largest(x) <= limit);

export const castFits: Condition = ({ x }, { dtype }, contents) =>
  dtype === 'float32' || (dtype === 'int32' && contents.largest(x) <= MAX_INTEGER);

/** WebGL keeps a fraction that an int32 or a bool cannot hold. */
export const constantFits: Condition = ({ x }, attrs) => {
  const { value, constantValue = value, dtype = x?.dtype ?? 'float32' } = attrs;
  if (typeof constantValue !== 'number' || !Number.isFinite(constantValue)) return false;
  const isInteger = Number.isInteger(constantValue) && Math.abs(constantValue) <= MAX_INTEGER;
  return { float32: true, int32: isInteger, bool: constantValue === +!!constantValue }[dtype];
};

/** WebGL throws for a slice past the end, where the others read on. */
export const sliceFits: Condition = ({ x }, { begin, size }) =>
  [begin].flat().length <= x.shape.length &&
  x.shape.every((side, axis) => {
    const [start, count] = [[begin].flat()[axis] ?? 0, [size].flat()[axis] ?? -1];
    return start >= 0 && start < side && count >= -1 && start + count <= side;
  });

/** Before TF.js 3.11, a step back could damage WASM's heap. */
export const forwards: Condition = (_, { strides }) => [strides].flat().every((step) => step > 0);

/** Out of range, WebGL gives zero and the others stray memory. */
export const indicesFit: Condition = ({ x, params = x, indices }, { axis }, contents) => {
  const sides = x ? [x.shape.at(along(axis, 0))!] : params.shape.slice(0, indices.shape.at(-1));
  return (
    indices.dtype === 'int32' &&
    contents.values(indices).every((index, at) => index >= 0 && index < sides[at % sides.length])
  );
};

/** WASM repeats a parameter along the flat tensor, whatever its shape. */
const isPerChannel = (parameter: Tensor | undefined, channels: number): boolean =>
  !parameter || (parameter.shape.at(-1) === channels && sizeOf(parameter.shape) === channels);

export const perChannel: Condition = ({ x, ...parameters }) =>
  tensorsOf(parameters).every(
    (each) =>
      each.shape.length <= x.shape.length &&
      (sizeOf(each.shape) === 1 || isPerChannel(each, x.shape.at(-1)!)),
  );

/** WASM's bias and PReLU of a fused kernel. `channels` is the last side of its output. */
const endsPerChannel = (inputs: Record<string, Tensor>, channels: number): boolean =>
  [inputs.bias, inputs.preluActivationWeights].every((each) => isPerChannel(each, channels));

export const channelsLast: Condition = (_, { dataFormat = 'NHWC' }) => dataFormat === 'NHWC';

interface Window {
  side: number;
  stride: number;
  /** With its dilation. */
  span: number;
}

function windowsOf({ x, filter }: Record<string, Tensor>, attrs: Attrs): Window[] {
  const { filterSize = filter.shape, strides, dilations } = attrs;
  return [0, 1].map((axis) => ({
    side: x.shape[axis + 1],
    stride: along(strides, axis),
    span: (along(filterSize, axis) - 1) * along(dilations ?? 1, axis) + 1,
  }));
}

/** TF.js does not refuse a window that is larger than the image, and each backend reads another place. */
export const windowFits: Condition = (inputs, attrs) =>
  attrs.pad === 'same' || windowsOf(inputs, attrs).every(({ side, span }) => span <= side);

/**
 * WASM works out the padding and the output's size for itself. It underflows where `'same'` leaves
 * values over, it pads an oblong window or stride wrongly, and it only rounds down.
 */
export const plainWindow: Condition = (inputs, attrs) => {
  const { pad, dimRoundingMode = 'floor' } = attrs;
  return windowsOf(inputs, attrs).every(({ side, stride, span }, _, [first]) =>
    pad === 'same'
      ? (Math.ceil(side / stride) - 1) * stride + span >= side
      : span <= side &&
        (pad === 'valid' ||
          (typeof pad === 'number' &&
            pad < span &&
            span === first.span &&
            stride === first.stride &&
            dimRoundingMode === 'floor')),
  );
};

/** WASM leaves its output unwritten for a window of one. */
export const wideWindow: Condition = (_, { filterSize }) =>
  [filterSize].flat().some((side) => side! > 1);

export const convEndsPerChannel: Condition = (inputs) =>
  endsPerChannel(inputs, inputs.filter.shape[3]);

export const depthwiseEndsPerChannel: Condition = (inputs) =>
  endsPerChannel(inputs, sizeOf(inputs.filter.shape.slice(2)));

/** WASM keeps a product's right side, packed, under the id of its data, which a reshape shares. */
export const plainProduct: Condition = ({ a, b }, { transposeA, transposeB }, contents) =>
  a.shape.at(transposeA ? -2 : -1) === b.shape.at(transposeB ? -1 : -2) &&
  `${a.shape.slice(0, -2)}` === `${b.shape.slice(0, -2)}` &&
  (transposeA || transposeB || contents.keepsShape(b));

/** TF.js gives a fused leaky ReLU no default slope, and each backend then makes up its own. */
export const hasSlope: Condition = (_, { activation, leakyreluAlpha }) =>
  activation !== 'leakyrelu' || Number.isFinite(leakyreluAlpha);

/** In any other, WASM gets the bias and the activation wrong. */
export const denseLayer: Condition = (inputs, { transposeA, transposeB }) =>
  !transposeA &&
  !transposeB &&
  inputs.a.shape[0] === 1 &&
  endsPerChannel(inputs, inputs.b.shape[2]);

/**
 * A sample that falls on the image's edge is inside or outside by its last bit, and WebGL works that
 * out in another order. `round` is how the fallback rounds each step.
 */
export const cropEdgesAgree =
  (round: (x: number) => number): Condition =>
  ({ image, boxes, boxInd }, { cropSize, method }, contents) => {
    const { fround } = Math;
    const corners = contents.values(boxes);
    const agree = (box: number, axis: number): boolean => {
      const [from, to] = [corners[4 * box + axis], corners[4 * box + axis + 2]];
      const [last, steps] = [image.shape[axis + 1] - 1, cropSize[axis] - 1];
      const onGpu = fround(fround(to - from) * fround(last / steps));
      const here = round(round(round(to - from) * last) / steps);
      const isInside = (place: number): boolean => place >= 0 && place <= last;
      for (let step = 0; step <= steps; step++) {
        const place = round(round(from * last) + round(step * here));
        if (isInside(place) !== isInside(fround(fround(from * last) + fround(step * onGpu)))) {
          return false;
        }
      }
      return steps > 0;
    };
    return (
      method === 'bilinear' &&
      [...contents.values(boxInd)].every(
        // WebGL checks a box's image index, and then takes the image at the box's own.
        (index, box) =>
          index === (image.shape[0] > 1 ? box : 0) &&
          index < image.shape[0] &&
          agree(box, 0) &&
          agree(box, 1),
      )
    );
  };

/** Where a box is as wide as its crop, WASM copies rows from the wrong place. */
export const cropScales: Condition = ({ image, boxes }, { cropSize }, contents) =>
  contents
    .values(boxes)
    .every(
      (x1, at, corners) =>
        at % 4 !== 1 ||
        Math.abs((corners[at + 2] - x1) * (image.shape[2] - 1) + 1 - cropSize[1]) > 0.01,
    );
