const either = (draw, shape) => draw.pick([draw.values, draw.onGpu])(shape);

export default {
  stridedSlice(draw) {
    const x = either(draw, [5, ...draw.shape(draw.int(0, 3))]);
    const strides = x.shape.map((_, axis) => draw.pick(axis ? [1, 2, -1, -2] : [2, -1, -3]));
    const begin = x.shape.map((size) => draw.int(0, size - 1));
    const toTheEnd = 2 ** x.rank - 1;
    return tf.stridedSlice(x, begin, x.shape, strides, 0, toTheEnd);
  },
  reverse(draw) {
    const x = either(draw, draw.shape(draw.int(1, 4)));
    return x.reverse([...x.shape.keys()].filter((axis) => !axis || draw.int(0, 1)));
  },
  flipLeftRight: (draw) => tf.image.flipLeftRight(either(draw, draw.shape(4))),
  tile(draw) {
    const x = either(draw, draw.shape(draw.int(1, 3)));
    return x.tile(x.shape.map(() => draw.int(1, 3)));
  },
  broadcastTo: (draw) => draw.onGpu([3, 1, 1, 5]).broadcastTo([2, 3, draw.int(1, 4), 3, 5]),
  fill: (draw) => tf.fill(draw.shape(draw.int(0, 5)), draw.pick([1.5, NaN, -Infinity, true])),
  mirrorPad(draw) {
    const x = either(draw, draw.shape(draw.int(1, 4)));
    const mode = draw.pick(['reflect', 'symmetric']);
    const side = (size) => draw.int(0, mode === 'reflect' ? size - 1 : size);
    return x.mirrorPad(
      x.shape.map((size) => [side(size), side(size)]),
      mode,
    );
  },
};
