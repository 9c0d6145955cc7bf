const indices = (draw, count, sizes) =>
  tf.tensor2d(
    Array.from({ length: count }, () => sizes.map((size) => draw.int(0, size - 1))),
    [count, sizes.length],
    'int32',
  );

function updatesFor(draw) {
  const shape = draw.shape(draw.int(1, 4));
  const [depth, count] = [draw.int(1, shape.length), draw.int(1, 9)];
  const updates = draw.values([count, ...shape.slice(depth)]);
  return { shape, where: indices(draw, count, shape.slice(0, depth)), updates };
}

export default {
  scatterND(draw) {
    const { shape, where, updates } = updatesFor(draw);
    return tf.scatterND(where, updates, shape);
  },
  tensorScatterUpdate(draw) {
    const { shape, where, updates } = updatesFor(draw);
    if (!tf.tensorScatterUpdate) return tf.scatterND(where, updates, shape);
    return tf.tensorScatterUpdate(draw.onGpu(shape), where, updates);
  },
  sparseToDense(draw) {
    const [shape, count] = [draw.shape(draw.int(1, 3)), draw.int(1, 9)];
    const values = draw.values(draw.pick([[count], []]));
    return tf.sparseToDense(indices(draw, count, shape), values, shape, tf.scalar(draw.int(-2, 2)));
  },
  cumsum(draw) {
    const x = draw.onGpu([...draw.shape(draw.int(0, 2)), draw.int(2, 9)]);
    // TF.js 3.11 has another class, whose text stays.
    return x.cumsum(draw.int(0, x.rank - 1), !draw.int(0, 1), !draw.int(0, 1)).neg();
  },
  cumprod(draw) {
    const x = draw.onGpu([...draw.shape(draw.int(0, 2)), draw.int(2, 9)]);
    return tf.cumprod?.(x, x.rank - 1, !draw.int(0, 1), !draw.int(0, 1)) ?? x.neg();
  },
  topk(draw) {
    tf.env().set('TOPK_LAST_DIM_CPU_HANDOFF_SIZE_THRESHOLD', 0);
    const count = draw.int(2, 21);
    // Rounding makes ties. A NaN has no place in the order, so TF.js's result is then arbitrary.
    const x = draw
      .values([draw.int(1, 3), count])
      .mul(3)
      .round();
    const { values, indices } = tf.topk(
      tf.where(x.abs().less(9), x, 0),
      draw.int(1, Math.min(count, 5)),
    );
    return [values, indices];
  },
  addN(draw) {
    const shape = draw.shape(draw.int(1, 4));
    return tf.addN(Array.from({ length: draw.int(2, 3) }, () => draw.onGpu(shape)));
  },
  depthToSpace(draw) {
    const size = draw.int(2, 3);
    return tf.depthToSpace(draw.onGpu([...draw.shape(3), size * size * draw.int(1, 3)]), size);
  },
  transform(draw) {
    const image = draw.onGpu([draw.int(1, 2), draw.int(1, 8), draw.int(2, 8), draw.int(1, 3)]);
    const some = (most) => draw.int(-16, 16) * (most / 16);
    const matrix = () => [some(2), some(2), some(16), some(2), some(2), some(16), some(1 / 8), 0];
    return tf.image.transform(
      image,
      Array.from({ length: image.shape[0] }, matrix),
      draw.pick(['nearest', 'bilinear']),
      draw.pick(['constant', 'reflect', 'wrap', 'nearest']),
      draw.int(-3, 3),
      [draw.int(2, 9), draw.int(2, 9)],
    );
  },
};
