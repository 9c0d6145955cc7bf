const either = (draw, shape) => draw.pick([draw.values, draw.onGpu])(shape);
const images = (draw, count) =>
  either(draw, [count, draw.int(2, 9), draw.int(2, 9), draw.int(1, 4)]);

function photo(draw) {
  const [width, height] = [draw.int(1, 9), draw.int(1, 9)];
  const bytes = Uint8ClampedArray.from({ length: 4 * width * height }, () => draw.int(0, 255));
  return tf.browser.fromPixels(new ImageData(bytes, width, height), draw.int(1, 4));
}

function resized(draw, resize) {
  const [alignCorners, halfPixelCenters] = draw.pick([
    [false, false],
    [true, false],
    [false, true],
  ]);
  const size = [draw.int(1, 13), draw.int(1, 13)];
  return resize(images(draw, draw.int(1, 2)), size, alignCorners, halfPixelCenters);
}

function cropped(draw, method) {
  const count = draw.int(1, 3);
  const x = images(draw, draw.pick([1, count]));
  const box = () => Array.from({ length: 4 }, () => draw.int(-100, 1100) / 997);
  const boxes = Array.from({ length: count }, box);
  const owners = boxes.map((_, index) => index % x.shape[0]);
  const size = [draw.int(1, 6), draw.int(1, 6)];
  return tf.image.cropAndResize(x, boxes, owners, size, method, draw.pick([0, -1.5]));
}

function unpacked(work) {
  const flags = ['WEBGL_PACK', 'WEBGL_PACK_IMAGE_OPERATIONS'].map((it) => [it, tf.env().get(it)]);
  for (const [name] of flags) tf.env().set(name, false);
  try {
    return work();
  } finally {
    for (const [name, value] of flags) tf.env().set(name, value);
  }
}

export default {
  fromPixels: photo,
  'unpacked fromPixels': (draw) => unpacked(() => photo(draw)),
  bilinear: (draw) => resized(draw, tf.image.resizeBilinear),
  'unpacked bilinear': (draw) => unpacked(() => resized(draw, tf.image.resizeBilinear)),
  nearest: (draw) => resized(draw, tf.image.resizeNearestNeighbor),
  'unpacked nearest': (draw) => unpacked(() => resized(draw, tf.image.resizeNearestNeighbor)),
  'bilinear crop': (draw) => cropped(draw, 'bilinear'),
  'nearest crop': (draw) => cropped(draw, 'nearest'),
};
