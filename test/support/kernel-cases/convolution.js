import { ending } from './matmul.js';

const imageOf = (draw, channels) =>
  draw.onGpu([draw.int(1, 2), draw.int(7, 12), draw.int(7, 12), channels]);

const paddingOf = (draw) => draw.pick(['same', 'same', 'valid', 1, 2]);

function convolution(draw, size = [draw.int(1, 4), draw.int(2, 4)]) {
  const [channels, filters] = draw.shape(2);
  const strides = [draw.int(1, 3), draw.int(1, 3)];
  const filter = draw.values([...size, channels, filters]);
  return { x: imageOf(draw, channels), filter, strides, pad: paddingOf(draw) };
}

function depthwise(draw, size = [draw.int(1, 5), draw.int(1, 7)]) {
  const [channels] = draw.shape(1);
  const strides = [draw.int(1, 3), draw.int(1, 2)];
  const filter = draw.values([...size, channels, 1]);
  return { x: imageOf(draw, channels), filter, strides, pad: paddingOf(draw) };
}

const plain = (op, { x, filter, strides, pad, dilations }) =>
  op(x, filter, strides, pad, 'NHWC', dilations);

const gradients = (op, { x, filter }) => tf.grads((a, b) => op(a, b, 1, 'same'))([x, filter]);

export default {
  conv2d: (draw) => plain(tf.conv2d, convolution(draw)),
  'dilated conv2d': (draw) =>
    plain(tf.conv2d, { ...convolution(draw), strides: 1, dilations: [draw.int(1, 2), 2] }),
  'fused conv2d'(draw) {
    const args = convolution(draw);
    return tf.fused.conv2d({ ...args, ...ending(draw, args.filter.shape[3]) });
  },
  'fused pointwise conv2d'(draw) {
    const args = { ...convolution(draw, [1, 1]), strides: 1, pad: 'same' };
    return tf.fused.conv2d({ ...args, ...ending(draw, args.filter.shape[3]) });
  },
  'gradient of conv2d': (draw) => gradients(tf.conv2d, convolution(draw)),
  depthwise: (draw) => plain(tf.depthwiseConv2d, depthwise(draw)),
  'depthwise with dilated rows': (draw) =>
    plain(tf.depthwiseConv2d, { ...depthwise(draw, [3, 3]), strides: 1, dilations: [2, 1] }),
  'depthwise with dilated columns': (draw) =>
    plain(tf.depthwiseConv2d, {
      ...depthwise(draw, [draw.int(1, 3), draw.int(2, 3)]),
      strides: 1,
      dilations: [draw.int(1, 2), draw.int(2, 3)],
    }),
  'depthwise with several outputs for a channel'(draw) {
    const { x, pad } = depthwise(draw);
    const filter = draw.values([draw.int(1, 3), draw.int(2, 3), x.shape[3], draw.int(2, 3)]);
    const dilated = { x, filter, pad, strides: 1, dilations: 2 };
    const fused = { x, filter, pad, strides: 3, ...ending(draw, x.shape[3] * filter.shape[3]) };
    return [plain(tf.depthwiseConv2d, dilated), tf.fused.depthwiseConv2d(fused)];
  },
  conv2dTranspose(draw) {
    const { x, filter, strides, pad } = convolution(draw);
    const { shape } = tf.conv2d(x, filter, strides, pad);
    return tf.conv2dTranspose(draw.onGpu(shape), filter, x.shape, strides, pad);
  },
  'gradient of conv2d with the channels first'(draw) {
    const { x, filter, strides } = convolution(draw);
    const convolve = (image) => tf.conv2d(image, filter, strides, 'same', 'NCHW').square();
    return tf.grad(convolve)(x.transpose([0, 3, 1, 2]));
  },
  'fused depthwise'(draw) {
    const args = depthwise(
      draw,
      draw.pick([
        [3, 3],
        [5, 5],
      ]),
    );
    return tf.fused.depthwiseConv2d({ ...args, ...ending(draw, args.filter.shape[2]) });
  },
  'gradient of depthwise': (draw) =>
    gradients((...args) => tf.depthwiseConv2d(...args).relu(), depthwise(draw, [3, 3])),
};
