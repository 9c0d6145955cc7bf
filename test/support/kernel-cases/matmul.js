const ACTIVATIONS = ['linear', 'relu', 'relu6', 'elu', 'prelu', 'leakyrelu', 'sigmoid'];

/** The options with which a fused op ends, for an output of so many channels. */
export function ending(draw, channels, activation = draw.pick(ACTIVATIONS)) {
  const perChannel = () => draw.values([draw.pick([channels, channels, 1])]);
  return {
    activation,
    bias: draw.int(0, 3) ? perChannel() : undefined,
    preluActivationWeights: activation === 'prelu' ? perChannel() : undefined,
    leakyreluAlpha: 0.3,
  };
}

function operands(draw, transposeA, transposeB, batches = [[], []], sizes = draw.shape(3)) {
  const [rows, shared, columns] = sizes;
  const a = draw.values([...batches[0], ...(transposeA ? [shared, rows] : [rows, shared])]);
  const b = draw.values([...batches[1], ...(transposeB ? [columns, shared] : [shared, columns])]);
  return [a, b, transposeA, transposeB];
}

const coin = (draw) => draw.pick([true, false]);

const fused = (activations) => (draw) => {
  const sizes = draw.shape(3);
  const batches = draw.pick([
    [[], []],
    [[3], [3]],
  ]);
  const [a, b, transposeA, transposeB] = operands(draw, coin(draw), coin(draw), batches, sizes);
  return activations.map((activation) =>
    tf.fused.matMul({ a, b, transposeA, transposeB, ...ending(draw, sizes[2], activation) }),
  );
};

export default {
  'left as it is': (draw) => tf.matMul(...operands(draw, false, draw.round % 2 === 0)),
  'left transposed': (draw) => tf.matMul(...operands(draw, true, draw.round % 2 === 0)),
  batched(draw) {
    const batches = draw.pick([
      [[3], [3]],
      [[1], [4]],
      [[5], [1]],
      [
        [2, 3],
        [2, 3],
      ],
    ]);
    return tf.matMul(...operands(draw, coin(draw), coin(draw), batches));
  },
  'larger than a row of a small texture': (draw) =>
    tf.matMul(...operands(draw, coin(draw), coin(draw), [[], []], [5, draw.int(130, 150), 9])),
  'fused with a rectifier': fused(['relu', 'relu6', 'linear']),
  'fused with a leak': fused(['leakyrelu', 'prelu']),
  'fused with a bias and few terms': (draw) =>
    [1, 2, 3].map((terms) => {
      const [a, b] = operands(draw, false, false, [[], []], [7, terms, 5]);
      return tf.fused.matMul({ a, b, bias: draw.values([5]) });
    }),
  // Where stock's short loop is unrolled, the compiler may merge its sum into the curve's argument.
  'fused with a curve': { run: fused(['elu', 'sigmoid']), tolerance: 1e-6 },
  gradient: (draw) => tf.grads((a, b) => a.matMul(b))(operands(draw, false, false).slice(0, 2)),
};
