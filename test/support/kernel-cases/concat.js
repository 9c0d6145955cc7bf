/** Inputs of one rank that differ along a random axis, some packed and some not. */
function joined(draw, count, rank, make = () => draw.pick([draw.values, draw.onGpu])) {
  const shape = draw.shape(rank);
  const axis = rank > 4 ? draw.pick([0, 2, 3, 4]) : draw.int(0, rank - 1);
  const parts = Array.from({ length: count }, () => make()(shape.with(axis, draw.int(1, 4))));
  return tf.concat(parts, axis);
}

export default {
  vectors: (draw) => joined(draw, draw.int(2, 4), 1),
  'a few inputs': (draw) => joined(draw, draw.int(2, 4), draw.int(2, 5), () => draw.onGpu),
  'many inputs': (draw) => joined(draw, draw.int(5, 18), draw.int(2, 3)),
  'packed and unpacked inputs': (draw) =>
    joined(draw, 3, draw.int(2, 4), () => (shape) => {
      const x = draw.onGpu(shape);
      return draw.pick([x, x.step(0.5)]);
    }),
  // A product reads the padding, where the exponential has left ones. Stock clears it in one row only.
  'whole texels': (draw) =>
    tf.concat([draw.onGpu([1, 4]), draw.onGpu([1, 3]).exp()], 1).matMul(tf.ones([7, 2]).exp()),
  'two large inputs': (draw) =>
    tf.concat([draw.onGpu([150, 150, 3]), draw.onGpu([150, 150, 1])], 2),
};
