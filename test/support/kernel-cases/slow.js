// Long loops, and tensors past 2^24 values. These run only with SLOW=1.
const HUGE = [4099, 4101];

export default {
  'a product with a long shared side': (draw) =>
    draw.values([3, 119_999]).matMul(draw.values([119_999, 2])),
  'a depthwise filter of many rows': (draw) =>
    tf.depthwiseConv2d(draw.values([1, 3001, 4, 3]), draw.values([3000, 3, 3, 1]), 1, 'valid'),
  'a huge broadcast': (draw) => draw.values([HUGE[1]]).add(draw.values([HUGE[0], 1])),
  'a huge transpose': (draw) => draw.onGpu(HUGE).transpose(),
  'the far corner of a huge tensor': (draw) =>
    draw
      .onGpu(HUGE)
      .slice([4090, 4090])
      .pad([
        [1, 0],
        [0, 1],
      ]),
  'a huge product': (draw) => draw.values([HUGE[0], 3]).matMul(draw.values([3, HUGE[1]])),
};
