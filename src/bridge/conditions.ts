// The conditions that the table in `proven.ts` puts on a kernel call. Each one rules out calls on
// which a fallback backend and WebGL would disagree, and its comment says how they would.
import type { Tensor } from '../../warmup/tfjs/engine.js';
import { sizeOf } from '../../warmup/util/shapes.js';
import { MAX_INTEGER, type Contents } from './contents.js';

type Pair = number | number[];

/** The kernel attributes of TF.js's that the conditions read. */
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

/** Returns a truthy value if a fallback may answer the call. */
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
/** Reads one axis of an attribute that is either a list, or one number for every axis. */
const along = (pair: Pair, axis: number): number => [pair].flat()[axis] ?? [pair].flat()[0];

/**
 * WebGL throws for some ops above a certain rank. Such a call goes to the GPU, so that the app gets
 * the error now and not only after the hand-over.
 */
export const upToRank =
  (rank: number): Condition =>
  (inputs) =>
    tensorsOf(inputs).every(({ shape }) => shape.length <= rank);

export const oneDtype: Condition = (inputs) =>
  new Set(tensorsOf(inputs).map(({ dtype }) => dtype)).size === 1;

/** An int32 product wraps around on the CPU, whereas WebGL computes it in floats and rounds it. */
export const productFits: Condition = ({ x, a = x, b = x }, _, contents) =>
  contents.largest(a) * contents.largest(b) <= MAX_INTEGER;

/** An int32 sum must stay within the range in which WebGL's floats are exact. */
export const sumFits: Condition = ({ x }, _, contents) =>
  contents.largest(x) * sizeOf(x.shape) <= MAX_INTEGER;

/** Limits the inputs' magnitude, for functions that a shader computes poorly on large arguments. */
export const within =
  (limit: number): Condition =>
  (inputs, _, contents) =>
    tensorsOf(inputs).every((x) => contents.largest(x) <= limit);

/** Allows a cast to float32, and a cast to int32 of values that WebGL's floats hold exactly. */
export const castFits: Condition = ({ x }, { dtype }, contents) =>
  dtype === 'float32' || (dtype === 'int32' && contents.largest(x) <= MAX_INTEGER);

/**
 * The constant of a fill or a pad must suit the dtype. WebGL would keep a fraction that an int32 or
 * a bool on the CPU cannot hold.
 */
export const constantFits: Condition = ({ x }, attrs) => {
  const { value, constantValue = value, dtype = x?.dtype ?? 'float32' } = attrs;
  if (typeof constantValue !== 'number' || !Number.isFinite(constantValue)) return false;
  const isInteger = Number.isInteger(constantValue) && Math.abs(constantValue) <= MAX_INTEGER;
  return { float32: true, int32: isInteger, bool: constantValue === +!!constantValue }[dtype];
};

/** WebGL throws for a slice past the tensor's end, whereas the fallbacks read beyond it. */
export const sliceFits: Condition = ({ x }, { begin, size }) =>
  [begin].flat().length <= x.shape.length &&
  x.shape.every((side, axis) => {
    const [start, count] = [[begin].flat()[axis] ?? 0, [size].flat()[axis] ?? -1];
    return start >= 0 && start < side && count >= -1 && start + count <= side;
  });

/** Before TF.js 3.11, a negative stride could damage WASM's heap. */
export const forwards: Condition = (_, { strides }) => [strides].flat().every((step) => step > 0);

/** For an index out of range, WebGL gathers a zero, whereas the fallbacks read unrelated memory. */
export const indicesFit: Condition = ({ x, params = x, indices }, { axis }, contents) => {
  const sides = x ? [x.shape.at(along(axis, 0))!] : params.shape.slice(0, indices.shape.at(-1));
  return (
    indices.dtype === 'int32' &&
    contents.values(indices).every((index, at) => index >= 0 && index < sides[at % sides.length])
  );
};

/**
 * True if a parameter is absent, or has one value per channel. WASM repeats a parameter along the
 * flattened tensor whatever its shape, so it broadcasts other shapes wrongly.
 */
const isPerChannel = (parameter: Tensor | undefined, channels: number): boolean =>
  !parameter || (parameter.shape.at(-1) === channels && sizeOf(parameter.shape) === channels);

/** Every input but `x` must be a single value, or have one value per channel. */
export const perChannel: Condition = ({ x, ...parameters }) =>
  tensorsOf(parameters).every(
    (each) =>
      each.shape.length <= x.shape.length &&
      (sizeOf(each.shape) === 1 || isPerChannel(each, x.shape.at(-1)!)),
  );

/**
 * True if a fused kernel's bias and PReLU weights have one value per channel, as WASM needs.
 * `channels` is the last dimension of the kernel's output.
 */
const endsPerChannel = (inputs: Record<string, Tensor>, channels: number): boolean =>
  [inputs.bias, inputs.preluActivationWeights].every((each) => isPerChannel(each, channels));

export const channelsLast: Condition = (_, { dataFormat = 'NHWC' }) => dataFormat === 'NHWC';

/** A convolution's or a pool's window along one axis of the image. */
interface Window {
  /** The image's size along this axis. */
  side: number;
  stride: number;
  /** The window's size, dilation included. */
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

/**
 * TF.js accepts a window that is larger than the image, and the backends then read different
 * values.
 */
export const windowFits: Condition = (inputs, attrs) =>
  attrs.pad === 'same' || windowsOf(inputs, attrs).every(({ side, span }) => span <= side);

/**
 * WASM works out the padding and the output's size for itself, and gets three cases wrong. Its
 * padding underflows where `'same'` leaves part of the image uncovered. It misapplies a numeric
 * padding if the window or the stride is not square. And it always rounds the output's size down.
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

/** WASM's pools leave their output unwritten for a 1x1 window. */
export const wideWindow: Condition = (_, { filterSize }) =>
  [filterSize].flat().some((side) => side! > 1);

export const convEndsPerChannel: Condition = (inputs) =>
  endsPerChannel(inputs, inputs.filter.shape[3]);

export const depthwiseEndsPerChannel: Condition = (inputs) =>
  endsPerChannel(inputs, sizeOf(inputs.filter.shape.slice(2)));

/**
 * The inner and batch dimensions of a matrix product must match. Also, WASM caches the packed right
 * operand under the id of its data, which a reshape shares, so that operand must keep one shape.
 */
export const plainProduct: Condition = ({ a, b }, { transposeA, transposeB }, contents) =>
  a.shape.at(transposeA ? -2 : -1) === b.shape.at(transposeB ? -1 : -2) &&
  `${a.shape.slice(0, -2)}` === `${b.shape.slice(0, -2)}` &&
  (transposeA || transposeB || contents.keepsShape(b));

/** TF.js gives a fused leaky ReLU no default slope, and each backend then makes up its own. */
export const hasSlope: Condition = (_, { activation, leakyreluAlpha }) =>
  activation !== 'leakyrelu' || Number.isFinite(leakyreluAlpha);

/**
 * Allows a fused matrix product only in the form that a dense layer uses. In any other form, WASM
 * gets the bias and the activation wrong.
 */
export const denseLayer: Condition = (inputs, { transposeA, transposeB }) =>
  !transposeA &&
  !transposeB &&
  inputs.a.shape[0] === 1 &&
  endsPerChannel(inputs, inputs.b.shape[2]);

/**
 * Rounding decides whether a sample on the image's edge counts as inside, and WebGL computes the
 * sample's position in another order than the fallbacks do. This computes every position both ways,
 * and requires the same side of the edge. `round` is how the fallback rounds each operation.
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
        // WebGL range-checks a box's image index, but then reads the image at the box's own
        // position in the list. So the two must be the same.
        (index, box) =>
          index === (image.shape[0] > 1 ? box : 0) &&
          index < image.shape[0] &&
          agree(box, 0) &&
          agree(box, 1),
      )
    );
  };

/**
 * Where a box is as wide as its crop, WASM copies rows from the wrong place. The widths must differ
 * by a hundredth of a pixel, which leaves room for WASM's float32 rounding.
 */
export const cropScales: Condition = ({ image, boxes }, { cropSize }, contents) =>
  contents
    .values(boxes)
    .every(
      (x1, at, corners) =>
        at % 4 !== 1 ||
        Math.abs((corners[at + 2] - x1) * (image.shape[2] - 1) + 1 - cropSize[1]) > 0.01,
    );
