// The check of our shaders on the device.
import { freshBackend, isolateSpecs, onGl, onStock } from '../support/backend.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { codesOf, expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { until } from '../support/wait.js';

const { install, stats, warmup } = tfWarmup;
const FLAGS = { WEBGL_CPU_FORWARD: false, TOPK_LAST_DIM_CPU_HANDOFF_SIZE_THRESHOLD: 0 };
const of = (...shape) => sample({ shape });
const ints = (values, shape) => tf.tensor(values, shape, 'int32');
const image = () => of(1, 5, 6, 2);

/** An op for each family. */
const OPS = {
  argMinMax: () => of(3, 9).argMax(1),
  batchNorm: () => tf.batchNorm(of(3, 4), of(4), tf.ones([4])),
  concat: () => tf.concat([of(3, 4), of(3, 5)], 1),
  convTranspose: () => tf.conv2dTranspose(image(), of(2, 2, 3, 2), [1, 10, 12, 3], 2, 'same'),
  copy: () => of(3, 4).transpose(),
  crop: () => tf.image.cropAndResize(image(), [[0, 0, 1, 0.5]], [0], [3, 3]),
  cumulative: () => of(2).cumsum(),
  depthwise: () => tf.depthwiseConv2d(image(), of(3, 3, 2, 1), 1, 'same'),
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
const run = (op) => readAll(tf.tidy(op));

/** Makes the driver add 1 to all that a family's shaders write, until the spec ends. */
function miscompile(family) {
  const { prototype } = WebGL2RenderingContext;
  const { shaderSource } = prototype;
  return spyOn(prototype, 'shaderSource').and.callFake(function (shader, text) {
    const spoiled = `${text.replace('void main', 'void sound')}\nvoid main(){sound();outputColor+=1.;}`;
    shaderSource.call(this, shader, text.includes(`// family ${family}\n`) ? spoiled : text);
  });
}

describe('the check of our shaders', () => {
  isolateSpecs();

  const { browser } = __karma__.config;
  for (const [name, flags] of Object.entries({
    float32: {},
    'half floats': { WEBGL_FORCE_F16_TEXTURES: true },
    ...(browser === 'chromium' && { 'no packing': { WEBGL_PACK: false } }),
  })) {
    it(`passes every family on a sound driver, with ${name}`, async () => {
      await freshBackend({ ...FLAGS, ...flags });
      const texts = onGl('shaderSource');
      const report = await warmup(() => Promise.all(Object.values(OPS).map(run)), { cache: false });
      expect([codesOf(report), stats().shaders]).toEqual([[], 'own']);
      if (name === 'no packing') return;
      const families = texts.calls
        .allArgs()
        .flatMap(([, text]) => /family (\w+)/.exec(text)?.[1] ?? []);
      expect([...new Set(families)].sort()).toEqual(Object.keys(OPS));
    });
  }

  const share = ['chromium', 'firefox', 'webkit', 'swiftshader'].indexOf(browser);
  for (const [index, [family, op]] of Object.entries(OPS).entries()) {
    if (!__karma__.config.seeds && index % 4 !== share) continue;
    it(`finds a wrong ${family}, and the app gets the right values`, async () => {
      const expected = await onStock(() => run(op), FLAGS);
      miscompile(family);
      const onWarning = jasmine.createSpy();
      install({ onWarning, deferMisses: index % 3 > 0 });
      expectSame(index % 2 ? await run(op) : [tf.tidy(() => op().dataSync())], expected);
      expectSame(await run(op), expected);
      const { shaders, renderer, warnings } = stats();
      expect([shaders, warnings]).toEqual(['mismatch', ['SHADER_MISMATCH']]);
      const [{ message }] = onWarning.calls.argsFor(0);
      expect([family, renderer].map((part) => message.includes(part))).toEqual([true, true]);
    });
  }

  it("warms a model with TF.js's shaders after a mismatch, which the next visit remembers", async () => {
    const answers = (model = convNet()) => infer(model, sample(CONV_INPUT));
    const expected = await onStock(answers);
    const texts = miscompile('depthwise');
    const model = convNet();
    expect(codesOf(await warmup(model))).toEqual(['SHADER_MISMATCH']);
    const first = await countPrograms(() => answers(model));
    expectSame(first.value, expected);
    expect(first.programs).toBe(0);

    await freshBackend();
    // This time no probe could fail, so only the store can tell.
    texts.and.callThrough();
    tfWarmup.install();
    await until(() => tfWarmup.stats().shaders === 'mismatch');
    expectSame(await answers(), expected);
  });

  it('links nothing, and on a return visit draws nothing', async () => {
    const reads = onGl('readPixels');
    const visits = [];
    while (visits.length < 2) {
      await freshBackend();
      // No draw waits for the stored verdicts. A later read of the store ends after they have come.
      await warmup(() => {});
      await tfWarmup.exportManifest('again');
      reads.calls.reset();
      const { value, programs } = await countPrograms(() => warmup(convNet(), { key: 'again' }));
      visits.push([programs - value.programs.total, reads.calls.any()]);
    }
    expect(visits).toEqual([
      [0, true],
      [0, false],
    ]);
  });
});
