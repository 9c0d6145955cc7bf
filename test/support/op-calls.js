// Seeded calls of single ops, in every dtype and in their corners, for the bridge's proof.
import { plainDraw } from './chains.js';

const names = (text) => text.split(/\s+/);
const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);
const DTYPES = names('float32 int32 float32 bool float32 int32 float32 float32');
const WILD = {
  float32: [NaN, Infinity, -Infinity, 1e30, -1e30, 3e9, -90, 90],
  int32: [2 ** 24 + 1, 2 ** 16, -(2 ** 16), 2 ** 31 - 1],
};

/** A seed fixes the main dtype, and whether the values are mild, whole and half numbers, or wild. */
function drawOf(seed, salt) {
  const { int, pick } = plainDraw(seed * 1009 + salt);
  const dtype = DTYPES[seed % DTYPES.length];
  const style = seed < 4 ? 'mild' : pick(names('mild mild halves wild'));
  function value(kind) {
    if (kind === 'bool') return int(0, 1);
    if (style === 'wild' && !int(0, 11)) return pick(WILD[kind]);
    if (kind === 'int32') return style === 'halves' ? int(-9, 9) : int(1, 9) * pick([1, -1]);
    return style === 'halves' ? int(-6, 6) / 2 : int(-2e6, 2e6) / 1e6;
  }
  const list = (length, make) => Array.from({ length }, (_, i) => make(i));
  const of = (shape, kind = dtype, map = (x) => x) =>
    tf.tensor(
      list(sizeOf(shape), () => map(value(kind))),
      shape,
      kind,
    );
  const shape = (least = 0, most = seed < 8 ? 3 : 6, rank = int(least, Math.max(least, most))) =>
    list(rank, () =>
      seed >= 8 && !int(0, 60) ? 0 : pick([1, int(1, rank > 3 ? 3 : 7), int(2, rank > 1 ? 4 : 40)]),
    );
  return {
    int,
    pick,
    list,
    of,
    shape,
    dtype,
    coin: () => pick([true, false]),
    /** Early seeds keep to the common forms, so that a short run meets each rule. */
    usually: (common, ...rare) => (seed < 4 || int(0, 1) ? common : pick(rare)),
    any: (...ranks) => of(shape(...ranks)),
    broadcastable: (sides) => sides.slice(int(0, sides.length)).map((n) => pick([n, n, 1])),
  };
}

function movers({ int, list, of, any, shape, coin, usually, dtype, broadcastable }) {
  const axisOf = (x) => int(-x.rank, x.rank - 1);
  const withAny =
    (op, ...ranks) =>
    () =>
      op(any(...ranks));
  const index = (side) => int(0, side - 1);
  const indices = (sides, make) => tf.tensor(list(sizeOf(sides), make), sides, 'int32');
  const image = (channels = int(1, 4)) => of([int(1, 2), int(1, 5), int(1, 5), channels]);
  return {
    copies: withAny((x) => [x.clone(), x.reshape([-1]), x.expandDims(int(0, x.rank))]),
    likes: withAny((x) => [tf.zerosLike(x), tf.onesLike(x)]),
    unstack: withAny((x) => tf.unstack(x, axisOf(x)), 1, 3),
    split: withAny((x) => tf.split(x, usually(1, [1, -1], x.shape.at(-1)), -1), 1, 3),
    transpose: withAny((x) => x.transpose(x.shape.map((_, i) => i).sort(() => int(-1, 1))), 2),
    concat: withAny(
      (x) =>
        tf.concat(
          list(int(2, 4), () => of(x.shape)),
          axisOf(x),
        ),
      1,
    ),
    stack: withAny((x) => tf.stack([x, of(x.shape)], int(0, x.rank))),
    slice: withAny((x) => {
      const begin = x.shape.map(index);
      x.slice(
        begin,
        x.shape.map((n, i) => usually(int(1, n - begin[i]), -1, -1, n)),
      );
    }, 1),
    tile: withAny((x) => x.tile(x.shape.map(() => int(1, 2))), 1),
    fill: () => tf.fill(shape(), usually(1, 0, 2.5, -7, NaN, Infinity), usually(dtype, undefined)),
    pad: withAny(
      (x) =>
        x.pad(
          x.shape.map(() => [int(0, 2), int(0, 1)]),
          usually(0, 1, -2.5, 3),
        ),
      1,
    ),
    mirrorPad: withAny((x) => {
      const mode = usually('symmetric', 'reflect');
      x.mirrorPad(
        x.shape.map((n) => [index(n), index(n)]),
        mode,
      );
    }, 1),
    stridedSlice: withAny((x) => {
      const ends = () => x.shape.map((n) => usually(n, int(-n - 1, n + 1)));
      const masks = list(5, (i) => usually(0, i === 2 ? int(0, 1) : int(0, 3), 0));
      x.stridedSlice(
        x.shape.map(index),
        ends(),
        x.shape.map(() => usually(int(1, 3), -1, -2)),
        ...masks,
      );
    }, 1),
    reverse: withAny((x) => x.reverse(usually(axisOf(x), undefined)), 1),
    flip: () => tf.image.flipLeftRight(image()),
    depthToSpace: () =>
      coin()
        ? tf.depthToSpace(image(4 * int(1, 2)), 2)
        : tf.depthToSpace(of([1, 9, 2, int(1, 3)]), 3, 'NCHW'),
    blocks() {
      const [x, block] = [image(), [int(1, 3), int(1, 3)]];
      const pads = block.map((n, i) => [n, (n - (x.shape[i + 1] % n)) % n]);
      tf.batchToSpaceND(tf.spaceToBatchND(x, block, pads), block, pads);
    },
    gather: withAny((x) => {
      const axis = index(x.rank);
      const batchDims = usually(0, int(0, axis));
      const sides = [...x.shape.slice(0, batchDims), ...shape(0, 2)];
      const [n, outside] = [x.shape[axis], usually(0, 0, 1)];
      tf.gather(
        x,
        indices(sides, () => int(-outside, n - 1 + outside)),
        axis,
        batchDims,
      );
    }, 1),
    gatherND: withAny((x) => {
      const [depth, outside] = [int(1, x.rank), usually(0, 0, 1)];
      const make = (i) => int(-outside, x.shape[i % depth] - 1 + outside);
      tf.gatherND(x, indices([...shape(0, 2), depth], make));
    }, 1),
    where: withAny((x) => tf.where(of(broadcastable(x.shape), 'bool'), x, of(x.shape))),
    cast: withAny((x) => names('float32 int32 bool').map((to) => x.cast(to))),
    oneHot: () =>
      tf.oneHot(
        any(0, 2),
        int(2, 7),
        usually(1, 3, 0.5),
        usually(0, -1),
        usually('int32', ...DTYPES),
      ),
    topk: withAny((x) => tf.topk(x, int(1, x.shape.at(-1)), coin()), 1),
    ...Object.fromEntries(
      names('sum mean prod max min all any').map((op) => [
        op,
        withAny(
          (x) => tf[op](x, usually(axisOf(x), null, [...new Set([0, x.rank - 1])]), coin()),
          1,
        ),
      ]),
    ),
    argMax: withAny((x) => [x.argMax(axisOf(x)), x.argMin(axisOf(x))], 1),
    cumsum: withAny((x) => x.cumsum(index(x.rank), coin(), coin()), 1),
    softmax: withAny((x) => x.softmax(), 1),
  };
}

const UNARY =
  names(`neg abs square relu relu6 leakyRelu elu selu sigmoid tanh softplus step exp expm1
  reciprocal erf floor ceil round sign isNaN isInf isFinite sin cos logicalNot`);
const OF_POSITIVES = names('log log1p sqrt rsqrt');
const BINARY = names(`add sub mul div floorDiv squaredDifference maximum minimum equal notEqual less
  lessEqual greater greaterEqual logicalAnd logicalOr`);

function elementwise({ int, of, any, shape, list, coin, usually, dtype, broadcastable }) {
  const each = (ops, call) => Object.fromEntries(ops.map((op) => [op, () => call(op)]));
  const positive = (sides) => of(sides, dtype, usually(Math.abs, Math.abs, undefined));
  function pair(make = of) {
    const sides = shape();
    return [make(usually(sides, broadcastable(sides))), of(broadcastable(sides))];
  }
  const parameterOf = ({ shape: sides }) =>
    usually(sides.slice(-1), [1], [], broadcastable(sides), broadcastable(sides));
  return {
    ...each(UNARY, (op) => tf[op](any())),
    ...each(OF_POSITIVES, (op) => tf[op](positive(shape()))),
    ...each(BINARY, (op) => tf[op](...(coin() ? pair() : pair().reverse()))),
    pow: () => tf.pow(...pair(positive)),
    slopes: () => [tf.leakyRelu(any(), int(-2, 3) / 2), tf.step(any(), int(-2, 3) / 2)],
    eluGrad: () => tf.grad((x) => x.elu())(any()),
    clip: () => tf.clipByValue(any(), usually(-0.5, 0, -Infinity), usually(1, 0, 6, Infinity)),
    addN: (sides = shape()) => tf.addN(list(int(1, 4), () => of(sides))),
    prelu: (x = any(1)) => tf.prelu(x, of(parameterOf(x))),
    batchNorm(x = any(1, 4)) {
      const optional = () => usually(of(parameterOf(x)), undefined);
      const variance = of(parameterOf(x), dtype, Math.abs);
      tf.batchNorm(x, of(parameterOf(x)), variance, optional(), optional(), usually(0.001, 0.5));
    },
  };
}

function windows({ int, pick, list, of, coin, usually }) {
  const two = (make) => usually(Array(2).fill(make()), list(2, make));
  const image = () => of([int(1, 2), int(3, 9), int(3, 9), pick([1, 2, 3, 4, 9])]);
  const padOf = () =>
    usually(pick(['same', 'valid']), 'same', int(0, 3), int(0, 1), [
      [0, 0],
      two(() => int(0, 2)),
      two(() => int(0, 2)),
      [0, 0],
    ]);
  const roundingOf = (pad) =>
    typeof pad === 'number' ? pick([undefined, ...names('floor ceil round')]) : undefined;
  function ending(channels) {
    const activation = pick(names('linear relu relu6 elu prelu leakyrelu sigmoid'));
    const parameter = () => of(usually([channels], [channels], [1], [], [1, channels]));
    return {
      activation,
      bias: pick([1, 1, 0]) ? parameter() : undefined,
      preluActivationWeights: activation === 'prelu' ? parameter() : undefined,
      leakyreluAlpha: pick([0.2, -1, 2]),
    };
  }
  function convolution(isDepthwise) {
    const [x, pad] = [image(), padOf()];
    const dilations = usually(
      [1, 1],
      [1, 1],
      two(() => int(1, 2)),
    );
    const strides = dilations.includes(2)
      ? [1, 1]
      : usually(
          [1, 1],
          two(() => int(1, 3)),
        );
    const filter = of([
      ...two(() => usually(int(2, 3), 1, 5)),
      x.shape[3],
      int(1, isDepthwise ? 2 : 9),
    ]);
    return {
      x,
      filter,
      strides,
      pad,
      dataFormat: 'NHWC',
      dilations,
      dimRoundingMode: roundingOf(pad),
    };
  }
  const withGradients = (op, { x, filter, ...rest }) =>
    tf.grads((...given) => {
      const y = op(...given, ...Object.values(rest));
      return y.mul(of(y.shape));
    })([x, filter]);
  function pool(op) {
    const pad = padOf();
    const rest = [
      two(() => usually(int(2, 3), 1, 4)),
      two(() => usually(1, 2, 3)),
      pad,
      roundingOf(pad),
    ];
    tf.grad((x) => ((y) => y.mul(of(y.shape)))(op(x, ...rest)))(image());
  }
  function product(batch = usually([], [1], [2], [2, 1, 3])) {
    const [transposeA, transposeB] = [usually(false, true, false), usually(false, true, false)];
    const [m, k, n] = list(3, () => pick([1, 2, 3, 8, 13]));
    const a = of([...batch, ...(transposeA ? [k, m] : [m, k])]);
    const b = of([...usually(batch, batch, []), ...(transposeB ? [n, k] : [k, n])]);
    return { a, b, transposeA, transposeB, ...ending(n) };
  }
  const corner = () => usually(int(0, 100) / 100, 0, 1, 0.5, -0.2, 1.3);
  const corners = (x = coin()) => [x, !x && coin()];
  return {
    matMul: ({ a, b, transposeA, transposeB } = product()) =>
      tf.matMul(a, b, transposeA, transposeB),
    reshapedWeights: (w = of([4, 6])) => [
      of([2, 4]).matMul(w),
      of([2, 6]).matMul(w.reshape([6, 4])),
    ],
    fusedMatMul: () => tf.fused.matMul(product()),
    conv: () => tf.conv2d(...Object.values(convolution())),
    convFirst: () => tf.conv2d(of([1, 2, 5, 4]), of([2, 2, 2, 3]), 1, 'same', 'NCHW'),
    convGradients: () => withGradients(tf.conv2d, convolution()),
    depthwise: () => tf.depthwiseConv2d(...Object.values(convolution(true))),
    depthwiseGradients: () => withGradients(tf.depthwiseConv2d, convolution(true)),
    fusedConv: (c = convolution()) => tf.fused.conv2d({ ...c, ...ending(c.filter.shape[3]) }),
    fusedDepthwise: (c = convolution(true)) =>
      tf.fused.depthwiseConv2d({ ...c, ...ending(sizeOf(c.filter.shape.slice(2))) }),
    maxPool: () => pool(tf.maxPool),
    avgPool: () => pool(tf.avgPool),
    bilinear: () =>
      tf.image.resizeBilinear(
        image(),
        list(2, () => int(1, 20)),
        ...corners(),
      ),
    nearest: () =>
      tf.image.resizeNearestNeighbor(
        image(),
        list(2, () => int(1, 20)),
        ...corners(),
      ),
    crop(x = image(), count = int(1, 3)) {
      const boxes = list(count, () => usually(list(4, corner), [0, 0, 1, 1]));
      const images = list(count, (box) => usually(box % x.shape[0], int(0, x.shape[0])));
      const size = usually(
        list(2, () => int(2, 14)),
        x.shape.slice(1, 3),
        [1, 3],
      );
      tf.image.cropAndResize(x, boxes, images, size, usually('bilinear', 'nearest'), pick([0, 2]));
    },
  };
}

const callsOf = (draw) => ({ ...movers(draw), ...elementwise(draw), ...windows(draw) });

/** For each op, a function that calls it. TF.js may refuse the arguments. */
export const opCalls = (seed) =>
  Object.keys(callsOf(drawOf(seed, 0))).map((name, salt) => ({
    name,
    run: () => callsOf(drawOf(seed, salt))[name](),
  }));
