// Steps for chains that look for corners: more ops, every dtype, and gradients.
import { plainSteps } from './chains.js';

const names = (text) => text.split(' ');
const UNARY = names('exp log sqrt rsqrt square floor ceil elu leakyRelu reciprocal sign softplus');
const BINARY = names('add sub mul div minimum maximum squaredDifference');
const COMPARISONS = names('equal notEqual less lessEqual greater greaterEqual');
const ACTIVATIONS = names('linear relu relu6 elu prelu leakyrelu sigmoid');
const DIFFERENTIABLE = names(
  'unary binary prelu clip slice transpose concat pad reduce softmax matMul conv depthwise pool batchNorm curve arithmetic product',
);

/** Each step takes floats, and gives a new tensor, or something false where it does not fit. */
function floatSteps(draw) {
  const { int, pick, values, broadcastable } = draw;
  const coin = () => pick([true, false]);
  const axis = (x) => int(0, x.rank - 1);
  const ranked = (least, most, step) => (x) => x.rank >= least && x.rank <= most && step(x);
  const image = (step) => ranked(4, 4, (x) => step(x, x.shape[3]));
  const either = (x, y) => (coin() ? [x, y] : [y, x]);
  const ending = (channels, activation = pick(ACTIVATIONS)) => ({
    activation,
    bias: pick([true, true, false]) ? values([pick([channels, channels, 1])]) : undefined,
    preluActivationWeights: activation === 'prelu' ? values([pick([channels, 1])]) : undefined,
  });
  /** The operands of a product whose left side is `a`. */
  function productOf(a) {
    const [transposeA, transposeB, units] = [coin(), coin(), pick([1, 2, 3, 4, 9])];
    const shared = a.shape.at(transposeA ? -2 : -1);
    const sides = transposeB ? [units, shared] : [shared, units];
    return { a, b: values([...a.shape.slice(0, -2), ...sides]), transposeA, transposeB, units };
  }

  return {
    ...plainSteps(draw),
    curve: (x) => tf[pick(UNARY)](x),
    arithmetic: (x) => x.rank <= 4 && tf[pick(BINARY)](...either(x, values(broadcastable(x)))),
    compare: (x) => tf[pick(COMPARISONS)](x, values(broadcastable(x))),
    where: ranked(0, 4, (x) => tf.where(x.greater(0), x, values(broadcastable(x)))),
    fold: ranked(1, 5, (x) => tf[pick(names('min prod argMax argMin'))](x, axis(x))),
    product: ranked(2, 4, (x) => {
      const { a, b, transposeA, transposeB } = productOf(x);
      return tf.matMul(a, b, transposeA, transposeB);
    }),
    // A weight's gradient has this form. Both sides then bring their unused lanes.
    gram: ranked(2, 3, (x) => tf.matMul(x, x, ...either(true, false))),
    fusedProduct: ranked(2, 3, (x) => {
      const operands = productOf(x);
      return tf.fused.matMul({ ...operands, ...ending(operands.units) });
    }),
    fusedConv: image((x, channels) => {
      const filter = values([int(1, 3), int(1, 3), channels, int(1, 5)]);
      return tf.fused.conv2d({
        x,
        filter,
        strides: int(1, 2),
        pad: 'same',
        ...ending(filter.shape[3]),
      });
    }),
    fusedDepthwise: image((x, channels) => {
      const filter = values([int(1, 3), int(1, 3), channels, 1]);
      return tf.fused.depthwiseConv2d({
        x,
        filter,
        strides: int(1, 2),
        pad: 'same',
        ...ending(channels),
      });
    }),
    nearest: image((x) => tf.image.resizeNearestNeighbor(x, [int(1, 7), int(1, 7)], coin())),
    crop: image((x) =>
      tf.image.cropAndResize(x, [[0.1, -0.13, 0.83, 0.9]], [0], [int(1, 5), int(1, 5)]),
    ),
    flip: image((x) => tf.image.flipLeftRight(x)),
    mirror: ranked(1, 4, (x) =>
      x.mirrorPad(
        x.shape.map(() => [int(0, 1), int(0, 1)]),
        'symmetric',
      ),
    ),
    stride: ranked(1, 4, (x) =>
      x.stridedSlice(
        x.shape.map((size) => int(0, size - 1)),
        x.shape,
        x.shape.map(() => int(1, 3)),
      ),
    ),
    pick: ranked(1, 4, (x) => tf.gatherND(x, [[x.shape[0] - 1], [int(0, x.shape[0] - 1)]])),
    oneHot: ranked(1, 3, (x) => tf.oneHot(x.argMax(-1), x.shape.at(-1) + 1)),
  };
}

export function wildSteps(draw) {
  const steps = floatSteps(draw);
  const NO_FIT = new Error('The step does not fit.');
  function gradient(x) {
    const step = steps[draw.pick(DIFFERENTIABLE)];
    const loss = (input) => {
      const y = step(input);
      if (!y) throw NO_FIT;
      return y.mul(draw.values(y.shape));
    };
    try {
      return x.rank <= 4 && tf.grad(loss)(x);
    } catch (error) {
      if (error !== NO_FIT) throw error;
    }
  }
  const all = { ...steps, gradient, secondGradient: gradient, thirdGradient: gradient };
  return Object.fromEntries(
    Object.entries(all).map(([name, step]) => [
      name,
      (x) => step(x.dtype === 'float32' ? x : x.toFloat()),
    ]),
  );
}
