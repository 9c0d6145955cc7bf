import { sample } from './corpus.js';

const of = (...shape) => sample({ shape });
const ints = (values, shape) => tf.tensor(values, shape, 'int32');
const image = () => of(1, 5, 6, 2);

/** An op for each family. */
export const FAMILY_OPS = {
  argMinMax: () => of(3, 9).argMax(1),
  batchNorm: () => tf.batchNorm(of(3, 4), of(4), tf.ones([4])),
  concat: () => tf.concat([of(3, 4), of(3, 5)], 1),
  convTranspose: () => tf.conv2dTranspose(image(), of(2, 2, 3, 2), [1, 10, 12, 3], 2, 'same'),
  copy: () => of(3, 4).transpose(),
  crop: () => tf.image.cropAndResize(image(), [[0, 0, 1, 0.5]], [0], [3, 3]),
  cumulative: () => of(2).cumsum(),
  depthwise: () => tf.depthwiseConv2d(image(), of(3, 3, 2, 1), 1, 'same'),
  depthwiseUnpacked: () => tf.depthwiseConv2d(image(), of(3, 3, 2, 2), 1, 'same'),
  elementwise: () => of(3, 4).relu(),
  fill: () => tf.fill([3], 2),
  fromPixels: () => tf.browser.fromPixels(new ImageData(Uint8ClampedArray.of(9, 8, 7, 255), 1)),
  gather: () => of(5, 3).gather([4, 1]),
  im2col: () => tf.conv2d(image(), of(2, 2, 2, 3), 1, 'same'),
  matMul: () => of(3, 5).matMul(of(5, 4)),
  mirrorPad: () => of(4).mirrorPad([[1, 2]], 'reflect'),
  oneHot: () => tf.oneHot(ints([2, 0]), 3),
  pointwise: () => of(3, 4).sin(),
  resize: () => tf.image.resizeBilinear(image(), [3, 4]),
  scatter: () => tf.sparseToDense(ints([3, 1]), of(2), [5]),
  scatterPacked: () => tf.scatterND(ints([3, 1], [2, 1]), of(2, 3), [5, 3]),
  topK: () => tf.topk(of(2), 1).indices,
  transform: () => tf.image.transform(image(), [[1, 0, 1, 0, 1, 0, 0, 0]]),
  window: () => tf.maxPool(image(), 2, 2, 'same'),
};
