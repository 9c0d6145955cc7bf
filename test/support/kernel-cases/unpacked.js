const either = (draw, shape) => draw.pick([draw.values, draw.onGpu])(shape);

/** Runs `work` while TF.js picks its unpacked programs. */
function withoutPacking(work) {
  const flags = ['WEBGL_PACK_BINARY_OPERATIONS', 'WEBGL_PACK_UNARY_OPERATIONS', 'WEBGL_PACK_CLIP'];
  const before = flags.map((flag) => tf.env().get(flag));
  for (const flag of flags) tf.env().set(flag, false);
  try {
    return work();
  } finally {
    flags.forEach((flag, i) => tf.env().set(flag, before[i]));
  }
}

export default {
  unary(draw) {
    const x = either(draw, draw.shape(draw.int(0, 6)));
    const op = draw.pick(['erf', 'sign', 'isNaN', 'isInf', 'round', 'softplus', 'tanh', 'relu6']);
    return withoutPacking(() => [x[op](), x.step(0.25)]);
  },
  binary(draw) {
    const shape = draw.shape(draw.int(1, 4));
    const spread = () => shape.slice(draw.int(0, 2)).map((size) => draw.pick([1, size, size]));
    const [a, b] = [either(draw, spread()), either(draw, spread())];
    const op = draw.pick(['sub', 'div', 'pow', 'maximum', 'greater', 'atan2', 'prelu']);
    return withoutPacking(() => a[op](b));
  },
  clip(draw) {
    const x = either(draw, draw.shape(draw.int(1, 4)));
    return withoutPacking(() => x.clipByValue(-0.25, draw.pick([0.5, Infinity])));
  },
  select(draw) {
    const shape = draw.shape(draw.int(1, 4));
    return tf.where(draw.onGpu(shape).greater(0), either(draw, shape), either(draw, shape));
  },
  'large and aligned'(draw) {
    const x = draw.onGpu([131, 130]).erf();
    return withoutPacking(() => [x.sub(x.step(0.5)).sub(2), x.slice(3).step(0.5)]);
  },
};
