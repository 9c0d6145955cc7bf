// Seeded chains of ops on random shapes. A seed fixes the chain on every backend.
import { random, sample } from './corpus.js';

const MAX_SIZE = 600;
const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** Each step gives a new tensor, or something false where it does not fit the shape. */
export function plainSteps({ int, pick, values, shapeOf, broadcastable }) {
  const axis = (x) => int(0, x.rank - 1);
  const image = (step) => (x) => x.rank === 4 && step(x, x.shape[3], int(1, 3), int(1, 2));
  const ranked = (least, most, step) => (x) => x.rank >= least && x.rank <= most && step(x);
  return {
    unary: (x) => tf[pick(['relu', 'relu6', 'sigmoid', 'tanh', 'abs', 'neg'])](x),
    binary: (x) => tf[pick(['add', 'sub', 'mul', 'maximum'])](x, values(broadcastable(x))),
    prelu: (x) => tf.prelu(x, values(broadcastable(x))),
    clip: (x) => tf.clipByValue(x, -0.5, 0.75),
    logic: (x) =>
      x.mul(tf.logicalAnd(values(x.shape).relu().cast('bool'), tf.scalar(true)).toFloat()),
    slice: ranked(1, 6, (x) => {
      const begin = x.shape.map((size) => int(0, size - 1));
      return x.slice(
        begin,
        x.shape.map((size, i) => int(1, size - begin[i])),
      );
    }),
    rows: ranked(1, 6, (x) => x.slice(int(0, x.shape[0] - 1))),
    tile: ranked(1, 5, (x) => x.tile(x.shape.map(() => int(1, 2)))),
    reshape: (x) =>
      x.reshape(pick([[-1], [1, -1], [-1, 1], x.shape.toReversed(), [1, ...x.shape].slice(-6)])),
    transpose: ranked(2, 6, (x) => x.transpose()),
    concat: ranked(1, 4, (x) => tf.concat([x, values(x.shape)], axis(x))),
    pad: ranked(1, 4, (x) =>
      x.pad(
        x.shape.map(() => [int(0, 1), int(0, 1)]),
        0.5,
      ),
    ),
    reverse: ranked(1, 4, (x) => x.reverse(axis(x))),
    reduce: ranked(1, 6, (x) => tf[pick(['sum', 'max', 'mean'])](x, axis(x), pick([true, false]))),
    gather: ranked(1, 4, (x) => x.gather([x.shape[0] - 1, 0, int(0, x.shape[0] - 1)])),
    softmax: ranked(1, 4, (x) => x.softmax()),
    matMul: ranked(2, 2, (x) => tf.matMul(x, values([int(1, 9), x.shape[1]]), false, true)),
    dense: ranked(2, 2, (a) => {
      const units = int(1, 9);
      const [b, bias] = [values([a.shape[1], units]), values([units])];
      return tf.fused.matMul({ a, b, bias, activation: pick(['relu', 'linear']) });
    }),
    conv: image((x, channels, size, stride) =>
      tf.conv2d(x, values([size, int(1, 3), channels, int(1, 5)]), stride, 'same'),
    ),
    dilated: image((x, channels, size) =>
      tf.conv2d(x, values([size, 2, channels, 3]), 1, 'same', 'NHWC', 2),
    ),
    depthwise: image((x, channels, size, stride) =>
      tf.depthwiseConv2d(x, values([size, size, channels, 1]), stride, 'same'),
    ),
    pool: image((x, _, size, stride) => tf[pick(['maxPool', 'avgPool'])](x, size, stride, 'same')),
    resize: image((x) => tf.image.resizeBilinear(x, [int(1, 7), int(1, 7)])),
    batchNorm: image((x, channels) =>
      tf.batchNorm(x, values([channels]), values([channels]).abs().add(1)),
    ),
    grow: (x) => x.size === 1 && x.add(values(shapeOf(int(1, 4)))),
  };
}

/** What a chain draws from. Its values are finite. */
export function plainDraw(seed) {
  const next = random(seed);
  const int = (least, most) => least + Math.floor(next() * (most - least + 1));
  const pick = (list) => list[int(0, list.length - 1)];
  const longestSide = (rank) => Math.floor(MAX_SIZE ** (1 / rank) / (rank < 2 ? 4 : 1));
  return {
    int,
    pick,
    values: (shape) => sample({ shape }, int(0, 1e6)),
    shapeOf: (rank) => Array.from({ length: rank }, () => int(1, longestSide(rank))),
    broadcastable: (x) => x.shape.slice(int(0, x.rank)).map((size) => pick([size, size, 1])),
  };
}

const SPECIAL = [NaN, Infinity, -Infinity, 0];

/** Many sides are 1, and in one chain of three some values are NaN, infinite or zero. */
export function wildDraw(seed) {
  const draw = plainDraw(seed);
  const { int, pick } = draw;
  const value = () => (seed % 3 === 0 && !int(0, 15) ? pick(SPECIAL) : int(-2e6, 2e6) / 1e6);
  return {
    ...draw,
    values: (shape) => tf.tensor(Float32Array.from({ length: sizeOf(shape) }, value), shape),
    shapeOf: (rank) => draw.shapeOf(rank).map((side) => pick([side, side, side, 1])),
  };
}

/** Runs the chain of a seed. Gives its last tensor, and words that describe it. */
export function runChain(seed, length = 4, draw = plainDraw(seed), steps = plainSteps, start) {
  const { pick, values, shapeOf } = draw;
  const all = Object.entries(steps(draw));
  const words = [`seed ${seed}`];
  const tensor = tf.tidy(() => {
    let x = start ?? values(shapeOf(pick([0, 1, 2, 2, 3, 3, 4, 4, 4, 5, 6])));
    while (words.length <= length) {
      const [name, step] = pick(all);
      const y = sizeOf(x.shape) <= MAX_SIZE || /slice|reduce/.test(name) ? step(x) : undefined;
      if (!y) continue;
      words.push(`${name}[${x.shape}]`);
      x = y;
    }
    return x;
  });
  return { tensor, words: words.join(' ') };
}

/** The values of a chain. One that TF.js itself refuses, as too large for its textures, gives none. */
export async function readChain(seed, length) {
  try {
    const { tensor, words } = runChain(seed, length);
    const values = await tensor.data();
    tensor.dispose();
    return { values, words };
  } catch (error) {
    if (!/Requested texture size/.test(error.message)) throw error;
    return undefined;
  }
}

export const seeds = (count, first = 0) => Array.from({ length: count }, (_, i) => first + i);
