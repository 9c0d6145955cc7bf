// Inputs whose shapes change after the warm-up, and how many programs they still have to link.
import { isolateSpecs, onStock } from '../support/backend.js';
import { readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, stack } from '../support/models.js';
import { countPrograms } from '../support/spy.js';

const { warmup } = tfWarmup;
const upTo = (last, first = 1) => Array.from({ length: last - first + 1 }, (_, i) => first + i);
const of = (shape, seed = shape.length) => sample({ shape }, seed);

/**
 * Warms `make()`'s function on the first case, runs it on the others, and gives the number of
 * programs that those linked. Stock builds programs for each shape, so it checks only `checked`.
 */
async function linksAfter(make, [first, ...others], checked = others.slice(-1)) {
  const answers = async (run, cases) => {
    const results = new Map();
    for (const each of cases) results.set(each, await readAll(tf.tidy(() => run(each))));
    return results;
  };
  const expected = await onStock(() => answers(make(), checked));
  const run = make();
  const { warnings } = await warmup(() => answers(run, [first]), { cache: false });
  expect(warnings).toEqual([]);
  const { value, programs } = await countPrograms(() => answers(run, others));
  for (const each of checked) expectSame(value.get(each), expected.get(each), 1e-6);
  return programs;
}

const WIDTH = 16;
const HEADS = 2;

/** One block of a decoder, which gives the odds of the token after the last. */
function transformer() {
  const [words, places] = [of([30, WIDTH], 1), of([24, WIDTH], 2)];
  const [query, key, value, merge, up, down] = upTo(8, 3).map((seed) => of([WIDTH, WIDTH], seed));
  const normalised = (x) => {
    const { mean, variance } = tf.moments(x, -1, true);
    return x.sub(mean).mul(variance.add(1e-5).rsqrt());
  };
  const gelu = (x) => x.mul(0.5).mul(x.div(Math.SQRT2).erf().add(1));
  const heads = (x) => x.reshape([-1, HEADS, WIDTH / HEADS]).transpose([1, 0, 2]);
  const attention = (x) => {
    const [q, k, v] = [query, key, value].map((weights) => heads(x.matMul(weights)));
    const order = tf.range(0, x.shape[0]);
    const mask = order.expandDims(1).less(order).cast('float32').mul(-1e9);
    const odds = tf
      .matMul(q, k, false, true)
      .div(Math.sqrt(WIDTH / HEADS))
      .add(mask)
      .softmax();
    return odds.matMul(v).transpose([1, 0, 2]).reshape([-1, WIDTH]).matMul(merge);
  };
  return (length) => {
    const tokens = tf.tensor1d(
      upTo(length).map((i) => (7 * i) % 30),
      'int32',
    );
    let x = words.gather(tokens).add(places.slice(0, length));
    x = x.add(attention(normalised(x)));
    x = x.add(gelu(normalised(x).matMul(up)).matMul(down));
    return normalised(x)
      .slice(length - 1)
      .matMul(words, false, true)
      .softmax();
  };
}

/** The second stage of a detector: it keeps the best boxes, and describes a crop of each. */
function detector() {
  const image = of([1, 20, 20, 3]);
  const corners = upTo(40).map((i) => [i / 50, (i % 4) / 5, i / 50 + 0.15, (i % 4) / 5 + 0.15]);
  const scores = upTo(40).map((i) => (i * 17) % 41);
  const head = of([48, 6]);
  return (count) => {
    // As a model's output would be, the boxes are on the GPU.
    const boxes = tf.tensor2d(corners).clipByValue(0, 1);
    const kept = tf.image.nonMaxSuppression(corners, scores, count);
    const chosen = boxes.gather(kept);
    const [start, end] = [0, 2].map((column) => chosen.slice([0, column], [-1, 2]));
    const grown = tf.concat([start.sub(0.02), end.add(0.02)], 1);
    const crops = tf.image.cropAndResize(image, grown, tf.zeros([count], 'int32'), [4, 4]);
    const features = crops.reshape([count, -1]).matMul(head).sigmoid();
    return tf.concat([grown, end.sub(start), features], 1);
  };
}

function photo(number) {
  const [width, height] = [20 + 3 * number, 170 - 2 * number];
  const bytes = Uint8ClampedArray.from({ length: 4 * width * height }, (_, i) => (i * 37) % 251);
  return new ImageData(bytes, width, height);
}

describe('after a warm-up', () => {
  isolateSpecs();

  it('batches of 2 to 5 link nothing', async () => {
    const classifier = () => {
      const model = stack(
        tf.layers.conv2d({ inputShape: [9, 8, 3], filters: 4, kernelSize: 3, activation: 'relu' }),
        tf.layers.maxPooling2d({ poolSize: 2 }),
        tf.layers.flatten(),
        tf.layers.dense({ units: 5, activation: 'softmax' }),
      );
      return (batch) => model.predict(of([batch, 9, 8, 3]));
    };
    expect(await linksAfter(classifier, upTo(5))).toBe(0);
  });

  it('any number of detections links nothing', async () => {
    expect(await linksAfter(detector, upTo(4))).toBe(0);
  });

  it('a transformer links at most 5 programs in 20 tokens', async () => {
    expect(await linksAfter(transformer, upTo(21))).toBeLessThanOrEqual(5);
  });

  it('a Layers model links nothing for a tensor that was made on the GPU', async () => {
    const inputs = () => {
      const x = of(CONV_INPUT.shape);
      // One is packed, and one is not.
      return [x.mul(2), x.step(0.5)];
    };
    const predictions = (model, made) => readAll(made.map((x) => model.predict(x)));
    const expected = await onStock(() => predictions(convNet(), inputs()));
    const model = convNet();
    await warmup(model, { cache: false });
    const { value: made } = await warmup(inputs, { cache: false });
    const { value, programs } = await countPrograms(() => predictions(model, made));
    expectSame(value, expected, 1e-6);
    expect(programs).toBe(0);
  });

  const ints = (length, bound) =>
    tf.tensor2d(
      upTo(length).map((i) => (5 * i) % bound),
      [length, 1],
      'int32',
    );
  for (const [name, run] of Object.entries({
    scatterND: (n) => tf.scatterND(ints(n, 7), of([n, 3]), [7 + n, 3]),
    sparseToDense: (n) => tf.sparseToDense(ints(n, 7), of([n]), [7 + n]),
    transform: (n) =>
      tf.image.transform(of([1, n, 9, 3]), [[1, 0.5, 0, 0, 1, 1, 0, 0]], 'bilinear'),
    addN: (n) => tf.addN([1, 2, 3].map((seed) => of([n, 50], seed))),
    cumsum: (n) => of([50, n]).cumsum(1, true),
    depthToSpace: (n) => tf.depthToSpace(of([1, n, 5, 8]), 2),
    conv2dTranspose: (n) =>
      tf.conv2dTranspose(of([1, n, 5, 3]), of([3, 3, 2, 3]), [1, 2 * n, 10, 2], 2, 'same'),
    'a depthwise with two outputs for a channel': (n) =>
      tf.depthwiseConv2d(of([1, n, 9, 3]), of([3, n, 3, 2]), 1, 'same', 'NHWC', 2),
    'a dilated depthwise': (n) =>
      tf.depthwiseConv2d(of([1, n, 9, 3]), of([3, n, 3, 1]), 1, 'same', 'NHWC', 2),
  })) {
    it(`${name} links nothing at a new size`, async () => {
      expect(await linksAfter(() => run, [3, 4, 7])).toBe(0);
    });
  }

  it('topk on the GPU needs one program besides those of a gather', async () => {
    const best = (count) => {
      tf.env().set('TOPK_LAST_DIM_CPU_HANDOFF_SIZE_THRESHOLD', 0);
      const x = of([2, count]);
      return count < 100 ? x.gather([1, 0]).gather([1], 1) : Object.values(tf.topk(x, 10));
    };
    expect(await linksAfter(() => best, [99, 300, 1917], [300])).toBe(1);
  });

  it('50 photos of different sizes link nothing after the first', async () => {
    const resizer = () => (number) =>
      tf.image.resizeBilinear(tf.browser.fromPixels(photo(number)), [24, 24]);
    expect(await linksAfter(resizer, upTo(50), [2, 50])).toBe(0);
  });
});
