// Calls that WASM's kernels get wrong, and apps that a bridge could misjudge.
import { isolateSpecs, onStock } from '../support/backend.js';
import { registerBackend } from '../support/backends.js';
import { answerer, read, underBridge } from '../support/bridge.js';
import { infer, sample } from '../support/corpus.js';
import { codesOf, differs, expectSame } from '../support/expect.js';
import { LOOPS } from '../support/loops.js';
import { CONV_INPUT, convNet, DENSE_INPUT, denseNet, stack } from '../support/models.js';
import { countPrograms } from '../support/spy.js';

const { bridge } = tfWarmup;
const of = (...shape) => sample({ shape }, shape.length + shape[0]);
const ints = (...shape) => sample({ shape, dtype: 'int32' });
const negatives = (...shape) => of(...shape).sub(2);
const withNan = () =>
  tf.tensor(Float32Array.from({ length: 200 }, (_, i) => (i % 7 ? i / 99 : NaN)));
const dense = (a, b, bias, more) => tf.fused.matMul({ a, b, bias, activation: 'relu', ...more });

const CALLS = {
  'a filter narrower than its stride': () => tf.conv2d(of(1, 4, 4, 1), of(3, 1, 1, 1), 2, 'same'),
  'a numeric pad with an oblong filter': () => [
    tf.conv2d(of(1, 2, 3, 1), of(1, 3, 1, 1), 1, 1),
    tf.depthwiseConv2d(of(1, 20, 30, 4), of(1, 3, 4, 1), 1, 1),
  ],
  'gather by row': () => tf.gather(of(2, 3), [[0], [2]], 1, 1),
  'gatherND out of range': () =>
    tf.gatherND(of(20, 30), [
      [20, 0],
      [3, 4],
      [-1, 2],
    ]),
  'floorDiv as indices': () => tf.gather(of(100), tf.floorDiv(tf.range(0, 200), 2)),
  'parameters along another axis': () => [
    tf.batchNorm(of(2, 5, 4, 6), of(5, 1, 1), of(5, 1, 1).abs()),
    tf.prelu(of(2, 5, 4, 6), of(5, 1, 1)),
  ],
  'fused products': () => [
    dense(of(2, 3, 4), of(2, 4, 5), of(5)),
    dense(of(3, 4), of(4, 5), of(1)),
    dense(of(3, 4), of(5, 4), of(5), { transposeB: true }),
  ],
  'a leaky ReLU with no slope': () =>
    tf.fused.depthwiseConv2d({
      x: negatives(1, 6, 6, 4),
      filter: of(3, 3, 4, 1).abs(),
      strides: 1,
      pad: 'same',
      activation: 'leakyrelu',
    }),
  'one weight in two shapes': (w = of(4, 6)) => [
    of(2, 4).matMul(w),
    of(2, 6).matMul(w.reshape([6, 4])),
  ],
  'other dtypes': () => [
    tf.oneHot(ints(9), 256, 1, 0, 'float32'),
    ints(20, 30).stridedSlice([1, 0], [20, 30], [2, 3]),
    tf.where(of(200).greater(0), of(200).less(0.5), ints(200).greater(99)),
    ints(200).div(tf.zeros([200], 'int32')),
  ],
  'a pool that rounds up': () => tf.maxPool(of(1, 8, 8, 3), 3, 2, 0, 'ceil'),
  NaN: () => [withNan().minimum(0.5), withNan().clipByValue(0, 1)],
  negatives: () => [
    tf.dilation2d(negatives(1, 6, 6, 4), negatives(2, 2, 4), 1, 'same'),
    tf.grad((x) => tf.maxPool(x, 2, 2, 'same'))(negatives(1, 6, 6, 4)),
  ],
};

describe('under a bridge', () => {
  isolateSpecs();
  beforeAll(() => registerBackend('wasm'));

  it('awkward calls give what WebGL gives', async () => {
    const run = () =>
      Object.values(CALLS).map((call) =>
        tf.tidy(() => [call()].flat().map((y) => [`${y.dtype}[${y.shape}]`, y.dataSync()])),
      );
    const expected = await onStock(run);
    const actual = await underBridge(run);
    Object.keys(CALLS).forEach((name, index) =>
      actual[index].forEach(([kind, values], output) => {
        const [wantedKind, wanted] = expected[index][output];
        expect([kind, differs(values, wanted, 1e-5)])
          .withContext(name)
          .toEqual([wantedKind, undefined]);
      }),
    );
  });

  it("an op lets go of the app's array, as an upload does", async () => {
    const buffer = new Float32Array(200).fill(1);
    const x = tf.tensor(buffer);
    await underBridge(() => read(() => x.mul(2)) && buffer.fill(9));
    expectSame([await x.data(), ...read(() => x.neg())], [Array(200).fill(1), Array(200).fill(-1)]);
    x.dispose();
  });

  it('dataToGPU works after the hand-over, for what would be on the GPU', async () => {
    const [x, unused] = [of(200), of(200)];
    const y = await underBridge(() => x.abs());
    for (const tensor of [x, y]) {
      const { texture, tensorRef } = tensor.dataToGPU();
      expect(texture).toBeInstanceOf(WebGLTexture);
      expectSame((await tensorRef.data()).slice(0, 2), (await tensor.data()).slice(0, 2));
      tensorRef.dispose();
    }
    expect(() => unused.dataToGPU()).toThrowError(/not on GPU/);
    tf.dispose([x, y, unused]);
  });

  it('an image that is not opaque keeps its colours', async () => {
    const pixels = new ImageData(Uint8ClampedArray.of(200, 100, 50, 3), 1);
    const bitmap = await createImageBitmap(pixels, { premultiplyAlpha: 'none' });
    const run = () => read(() => tf.browser.fromPixels(bitmap));
    const expected = await onStock(run);
    expectSame(await underBridge(run), expected);
  });

  it('two functions of one text are both bridged', async () => {
    const run = (model, input) => bridge(() => read(() => model.predict(sample(input))));
    for (const call of [
      [denseNet(), DENSE_INPUT],
      [convNet(), CONV_INPUT],
    ]) {
      const { via, warmed } = await run(...call);
      expect([via, codesOf(await warmed)]).toEqual(['wasm', []]);
    }
  });

  it('a model whose weights were made on the GPU is bridged, until it has run there', async () => {
    const model = denseNet();
    tf.tidy(() => model.setWeights(model.getWeights().map((weight) => weight.mul(0.5))));
    const { via, warmed } = await bridge(model);
    const early = await countPrograms(() => read(() => model.predict(sample(DENSE_INPUT))));
    expect([via, early.programs, codesOf(await warmed)]).toEqual(['wasm', 0, []]);
    expectSame(early.value, await infer(model, sample(DENSE_INPUT)), 1e-4);

    const other = convNet();
    await infer(other, sample(CONV_INPUT));
    expect((await bridge(other)).via).toBeNull();
  });

  async function expectNothingLate(run) {
    const { via, warmed } = await bridge(run);
    const report = await warmed;
    expect([via, codesOf(report), report.programs.total > 0]).toEqual(['wasm', [], true]);
    expect((await countPrograms(run)).programs).toBe(0);
  }

  it('a function that goes to the CPU backend and back leaves no program for later', () => {
    const model = convNet();
    return expectNothingLate(async () => {
      const [scores] = await infer(model, sample(CONV_INPUT));
      tf.setBackend('cpu');
      const [best] = read(() => tf.topk(scores, 3).indices);
      tf.setBackend('webgl');
      return best;
    });
  });

  it('training leaves no program for later', () => {
    const model = stack(
      tf.layers.dense({ inputShape: [40], units: 24, activation: 'relu' }),
      tf.layers.batchNormalization(),
      tf.layers.dense({ units: 5, activation: 'softmax' }),
    );
    model.compile({ optimizer: 'adam', loss: 'categoricalCrossentropy', metrics: ['accuracy'] });
    const [x, y] = [
      of(32, 40),
      tf.tensor(
        Array.from({ length: 160 }, (_, i) => +(i % 5 === i % 3)),
        [32, 5],
      ),
    ];
    return expectNothingLate(() => model.fit(x, y, { batchSize: 16, epochs: 1 }));
  });

  for (const [name, loop] of Object.entries(LOOPS)) {
    it(`timers fire between the frames of ${name}, and the hand-over comes`, async () => {
      const model = convNet();
      const { frame, close } = await loop(model, CONV_INPUT);
      const { warmed } = await bridge(model);
      const events = [];
      const timer = setInterval(() => events.push('timer'));
      while (answerer() === 'wasm' && events.lastIndexOf('timer') > events.length - 100) {
        await frame();
        events.push('frame');
      }
      clearInterval(timer);
      expect(answerer()).toBe('webgl');
      expect(events.join()).toMatch(/frame,.*timer,.*frame/);
      expect(codesOf(await warmed)).toEqual([]);
      expect((await countPrograms(frame)).programs).toBe(0);
      close();
    });
  }

  it('a WASM build that we have not tested answers nothing', async () => {
    await underBridge(() => read(() => of(2).neg()));
    const { wasm } = tf.engine().registry.wasm;
    const { asm } = wasm;
    wasm.asm = { ...asm, added() {} };
    const { via, warmed } = await bridge(denseNet()).finally(() => (wasm.asm = asm));
    expect([via, codesOf(await warmed)]).toEqual([null, ['NO_BRIDGE']]);
  });
});
