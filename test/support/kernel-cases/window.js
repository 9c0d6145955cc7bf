const either = (draw, shape) => draw.pick([draw.values, draw.onGpu])(shape);

function pooled(draw, pool, make) {
  const x = make([draw.int(1, 2), draw.int(3, 9), draw.int(7, 12), draw.int(1, 5)]);
  const size = [draw.int(1, 3), draw.int(1, 7)];
  return pool(x, size, [draw.int(1, 3), draw.int(1, 3)], draw.pick(['same', 'valid']));
}

/** A row of more than 30 values takes two passes, unless their number is prime. */
const rows = (draw) => either(draw, [draw.int(1, 5), draw.pick([2, 3, 5, 8, 30, 37, 42, 49])]);
const cube = (draw) => either(draw, [draw.int(1, 3), draw.int(1, 5), draw.pick([2, 7, 36, 45])]);

export default {
  'packed max pooling': (draw) => pooled(draw, tf.maxPool, draw.onGpu),
  'max pooling': (draw) => pooled(draw, tf.maxPool, draw.values),
  'average pooling': (draw) => pooled(draw, tf.avgPool, (shape) => either(draw, shape)),
  sum: (draw) => rows(draw).sum(1),
  mean: { run: (draw) => rows(draw).mean(1), tolerance: 1e-6 },
  'mean of a long window': { run: (draw) => draw.onGpu([3, 131]).mean(1), tolerance: 1e-6 },
  product: (draw) => rows(draw).prod(1),
  min: (draw) => rows(draw).min(1),
  max: (draw) => rows(draw).max(1),
  all: (draw) => rows(draw).greater(-1.8).all(1),
  any: (draw) => rows(draw).greater(1.8).any(1),
  'argMax and argMin of rows': (draw) => rows(draw)[draw.pick(['argMax', 'argMin'])](1),
  'packed argMax': (draw) => cube(draw).argMax(2),
  'packed argMin with ties': (draw) => cube(draw).floor().argMin(2),
  'argMax at rank 5': (draw) => draw.onGpu([2, 3, 2, 3, 5]).argMax(4),
};
