const indices = (shape, next) =>
  tf.tensor(Array.from({ length: tf.util.sizeFromShape(shape) }, next), shape, 'int32');

/** Older versions do not check an index, and so read whatever lies outside the tensor. */
const margin = () => (parseInt(tf.version_core) < 4 ? 0 : 2);

export default {
  gather(draw) {
    const x = draw.pick([draw.values, draw.onGpu])(draw.shape(draw.int(1, 5)));
    const axis = draw.int(0, x.rank - 1);
    const which = indices(draw.shape(draw.int(0, 1)), () => draw.int(0, x.shape[axis] - 1));
    return x.gather(which, axis);
  },
  batched(draw) {
    const which = indices([3, draw.int(1, 4)], () => draw.int(0, 4));
    return tf.gather(draw.onGpu([3, 2, 5, draw.int(1, 3)]), which, 2, 1);
  },
  // Stock multiplies what it finds there by zero, so the values are finite and positive.
  'indices out of range': (draw) =>
    tf
      .range(1, 36)
      .reshape([5, 7])
      .gather(
        indices([9], () => draw.int(-margin(), 4 + margin())),
        draw.int(0, 1),
      ),
  gatherND(draw) {
    const x = draw.onGpu(draw.shape(draw.int(1, 4)));
    const depth = draw.int(1, x.rank);
    const next = (_, i) => draw.int(0, x.shape[i % depth] - 1);
    return tf.gatherND(x, indices([draw.int(1, 6), depth], next));
  },
  'gatherND out of range': (draw) =>
    tf.gatherND(
      draw.onGpu([4, 4, 3]),
      indices([9, 2], () => draw.int(-margin(), 3 + margin())),
    ),
  oneHot: (draw) =>
    tf.oneHot(
      indices(draw.shape(2), () => draw.int(-1, 6)),
      draw.int(2, 6),
      draw.int(1, 9),
      draw.int(-3, 0),
    ),
};
