// An op for each of the common families of shaders, at a size that a model has. Each entry makes its
// inputs with `of(...shape)`, and gives the op.
const on = (shapes, op) => (of) => {
  const inputs = shapes.map((shape) => of(...shape));
  return () => op(...inputs);
};

const IMAGE = [1, 63, 63, 24];

// prettier-ignore
export const FAMILIES = {
  'matrix product': on([[201, 96], [96, 120]], (a, b) => a.matMul(b)),
  convolution: on([[1, 33, 33, 8], [3, 3, 8, 16]], (x, w) => tf.conv2d(x, w, 1, 'same')),
  depthwise: on([IMAGE, [3, 3, 24, 1]], (x, w) => tf.depthwiseConv2d(x, w, 1, 'same')),
  transposed: on([[1, 21, 21, 8], [3, 3, 8, 8]], (x, w) => tf.conv2dTranspose(x, w, [1, 42, 42, 8], 2, 'same')),
  'element-wise': on([IMAGE, [24]], (x, b) => tf.maximum(x.add(b), 0.25).sigmoid()),
  'batch norm': on([IMAGE, [24], [24]], (x, mean, spread) => tf.batchNorm(x, mean, spread.abs())),
  pooling: on([IMAGE], (x) => tf.maxPool(x, 3, 2, 'same')),
  softmax: on([[301, 301]], (x) => x.softmax()),
  'arg max': on([IMAGE], (x) => x.argMax(-1)),
  copy: on([IMAGE], (x) => x.transpose([0, 3, 1, 2]).pad([[0, 0], [1, 0], [0, 1], [1, 1]])),
  concat: on([IMAGE, IMAGE], (a, b) => tf.concat([a, b], 3)),
  gather: on([[500, 200]], (x) => x.gather(Array.from({ length: 400 }, (_, i) => (7 * i) % 500))),
  resize: on([[1, 96, 96, 3]], (x) => tf.image.resizeBilinear(x, [192, 192])),
};
