const shapeOf = (draw) => draw.shape(draw.int(0, 4));

const broadcastable = (draw, shape) =>
  shape.slice(draw.int(0, shape.length)).map((size) => draw.pick([size, size, 1]));

// The ops of a case share their inputs, which spares stock most of its programs.
const unary = (names, shape) => (draw) => {
  const x = draw.onGpu(shape ?? shapeOf(draw));
  return names.split(' ').map((name) => tf[name](x));
};

const binary = (names, shape) => (draw) => {
  const sides = shape ?? shapeOf(draw);
  const [a, b] = [draw.onGpu(sides), draw.values(broadcastable(draw, sides))];
  const operands = draw.pick([
    [a, b],
    [b, a],
  ]);
  return names.split(' ').map((name) => tf[name](...operands));
};

/** Past the size up to which a family's general program draws. */
const LARGE = [3, 151, 150];

export default {
  'common unary ops': unary('relu relu6 leakyRelu'),
  'rarer unary ops': unary('neg abs sqrt exp sigmoid'),
  'curves of NaN and infinities': (draw) =>
    ['exp', 'sigmoid'].map((name) =>
      tf[name](tf.tensor([NaN, Infinity, -Infinity, draw.int(-3, 3)])),
    ),
  'unary ops that keep their own code': (draw) =>
    unary(draw.pick(['elu log floor', 'ceil expm1 square', 'cos sin rsqrt', 'tanh round']))(draw),
  'common binary ops': binary('add sub mul'),
  'rarer binary ops': binary('div squaredDifference maximum minimum'),
  'binary ops that keep their own code': (draw) =>
    binary(draw.pick(['pow less', 'mod equal', 'atan2 greaterEqual', 'floorDiv notEqual']))(draw),
  'both sides broadcast': (draw) => draw.values([3, 1, 5, 1]).div(draw.values([2, 1, 3])),
  'large draws': (draw) => [...binary('div', LARGE)(draw), ...unary('sigmoid', LARGE)(draw)],
  prelu(draw) {
    const x = draw.onGpu(draw.shape(4));
    return x.prelu(draw.values(broadcastable(draw, x.shape)));
  },
  clip: (draw) => draw.onGpu(shapeOf(draw)).clipByValue(-0.5, draw.pick([0.75, Infinity])),
  // What an op leaves in the padding of its texels reaches a product's sums.
  'padding before a product': (draw) =>
    draw
      .onGpu([3, 5])
      .div(draw.values([3, 1]))
      .exp()
      .matMul(draw.values([5, 3])),
  'batch norm'(draw) {
    const x = draw.onGpu(draw.shape(draw.int(2, 4)));
    const shape = x.shape.slice(draw.pick([-1, -1, -2]));
    const [mean, variance] = [draw.values(shape), draw.values(shape).abs()];
    const optional = () => (draw.int(0, 2) ? draw.values(shape) : undefined);
    return tf.batchNorm(x, mean, variance, optional(), optional(), draw.pick([1e-3, 1e-5]));
  },
  gradient: (draw) =>
    tf.grads((a, b) => a.mul(b).sigmoid())([draw.onGpu([3, 5]), draw.onGpu([3, 5])]),
};
