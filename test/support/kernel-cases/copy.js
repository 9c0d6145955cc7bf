const shuffled = (draw, list) =>
  list
    .map((item) => [draw.int(0, 1e6), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);

const either = (draw, shape) => draw.pick([draw.values, draw.onGpu])(shape);

function sliceOf(draw, x) {
  const begin = x.shape.map((size) => draw.int(0, size - 1));
  const size = x.shape.map((side, axis) => draw.int(1, side - begin[axis]));
  return x.slice(begin, size);
}

const padded = (draw, x) =>
  x.pad(
    x.shape.map(() => [draw.int(0, 2), draw.int(0, 2)]),
    draw.pick([0, -1.5, -Infinity]),
  );

export default {
  // TF.js has only an unpacked program for this op, and only a packed one for the next.
  'unpack, pack and read back': (draw) =>
    draw
      .onGpu(draw.shape(draw.int(1, 6)))
      .step(0.5)
      .relu(),
  reshape(draw) {
    const shape = [3, ...draw.shape(draw.int(0, 3)), 5];
    return draw.onGpu(shape).reshape(draw.pick([[-1], shape.toReversed(), [5, -1]]));
  },
  transpose(draw) {
    const x = either(draw, draw.shape(draw.int(2, 4)));
    return x.transpose(shuffled(draw, [...x.shape.keys()]));
  },
  slice: (draw) => sliceOf(draw, draw.onGpu(draw.shape(draw.int(1, 4)))),
  'a slice that shares its texture': (draw) =>
    draw
      .values([5, ...draw.shape(2)])
      .step(0.5)
      .slice(draw.int(1, 3))
      .transpose(),
  pad: (draw) => padded(draw, either(draw, draw.shape(draw.int(1, 4)))),
  'gradient of pad and transpose': (draw) =>
    tf.grad((x) =>
      x
        .pad([
          [1, 0],
          [0, 2],
        ])
        .transpose(),
    )(draw.onGpu([3, 5]), draw.onGpu([7, 4])),
};
