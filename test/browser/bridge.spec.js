import { inUse, isolateSpecs, onGl, onStock } from '../support/backend.js';
import { answerer, onWasm, read, withWasmShare } from '../support/bridge.js';
import { registerBackend } from '../support/backends.js';
import { CORPUS, infer, load, readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, denseNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { turns, until } from '../support/wait.js';

const { bridge } = tfWarmup;

/** Holds back the start of the WASM backend, until `release` is called. */
function slowWasm() {
  const { registry, registryFactory } = tf.engine();
  const { promise, resolve } = Promise.withResolvers();
  const started = registry.wasm ?? registryFactory.wasm.factory();
  delete registry.wasm;
  const factory = spyOn(registryFactory.wasm, 'factory').and.returnValue(promise);
  return { factory, release: () => resolve(started) };
}

describe('bridge', () => {
  isolateSpecs();
  beforeAll(() => registerBackend('wasm'));

  for (const [name, build, input] of [
    ['a Layers model', convNet, CONV_INPUT],
    ['FaceMesh', () => load(CORPUS.facemesh), CORPUS.facemesh],
  ]) {
    it(`answers ${name} from WASM at once, and then from the GPU with nothing to link`, async () => {
      const run = (model) => infer(model, sample(input));
      const expected = await onStock(async () => run(await build()));
      const model = await build();
      const before = inUse().slice(0, 2);
      const { via, warmed } = await bridge(model);
      const early = await countPrograms(() => read(() => model.predict(sample(input))));
      expect([via, tf.getBackend(), early.programs, onWasm() > 0]).toEqual([
        'wasm',
        'webgl',
        0,
        true,
      ]);
      expectSame(early.value, expected, 1e-3);
      const { wasmShare } = await withWasmShare(() => read(() => model.predict(sample(input))));
      expect(wasmShare).toBeGreaterThan(0.99);

      expect((await warmed).warnings).toEqual([]);
      const late = await countPrograms(() => run(model));
      expectSame(late.value, expected);
      expect([late.programs, onWasm(), ...inUse().slice(0, 2)]).toEqual([0, 0, ...before]);
    });
  }

  it('warms a function with its image, its synchronous reads and its post-processing', async () => {
    const image = new ImageData(
      Uint8ClampedArray.from({ length: 4 * 900 }, (_, i) => (i * 37) % 256),
      30,
    );
    const frame = (model) =>
      tf.tidy(() => {
        const x = tf.image.resizeBilinear(tf.browser.fromPixels(image), [17, 16]).div(255);
        const y = model.predict(x.expandDims());
        return [y.softmax().dataSync(), y.mean([1, 2]).dataSync()];
      });
    const expected = await onStock(() => frame(convNet()));
    const model = convNet();
    const { value, warmed } = await bridge(() => frame(model));
    expectSame(value, expected, 1e-4);
    expect((await warmed).warnings).toEqual([]);
    const late = await countPrograms(() => frame(model));
    expectSame(late.value, expected, 1e-6);
    expect([late.programs, onWasm()]).toEqual([0, 0]);
    expectSame(await readAll(tf.scalar(2).add(1)), [3]);
  });

  it('starts WASM during the download, while the ops of the app go on working', async () => {
    const { factory, release } = slowWasm();
    const download = Promise.withResolvers();
    const bridging = bridge(download.promise);
    expect(factory).toHaveBeenCalledTimes(1);
    for (let turn = 0; turn < 3; turn++) {
      expectSame(await readAll(tf.neg([turn + 1])), [[-turn - 1]]);
      expect([answerer(), tf.getBackend()]).toEqual(['webgl', 'webgl']);
      await turns();
    }
    release();
    await until(() => answerer() === 'wasm');

    const model = convNet();
    download.resolve(model);
    const { value, via, warmed } = await bridging;
    expect([value === model, via]).toEqual([true, 'wasm']);
    const early = await infer(model, sample(CONV_INPUT));
    expect((await warmed).value).toBe(model);
    const late = await countPrograms(() => infer(model, sample(CONV_INPUT)));
    expectSame(early, late.value, 1e-4);
    expect([late.programs, onWasm()]).toEqual([0, 0]);
    model.dispose();
  });

  it('hands over under an app that never stops serving, and no frame waits for the GPU', async () => {
    const frame = (model) => read(() => model.predict(sample(CONV_INPUT).mul(0.5)).softmax());
    const expected = await onStock(() => frame(convNet()));
    const model = convNet();
    const { warmed } = await bridge(model);
    const calls = ['linkProgram', 'drawElements', 'readPixels'].map((name) => onGl(name));
    const countCalls = () => calls.map((spy) => spy.calls.count());
    let frames = 0;
    for (; answerer() === 'wasm'; frames++) {
      const before = countCalls();
      expectSame(frame(model), expected, 1e-4);
      expect(countCalls()).toEqual(before);
      await turns();
    }
    expect(frames).toBeGreaterThan(1);
    expect((await warmed).warnings).toEqual([]);
    const late = await countPrograms(() => frame(model));
    expectSame(late.value, expected, 1e-6);
    expect([late.programs, onWasm()]).toEqual([0, 0]);
  });

  it('hands over under an app that keeps meeting new shapes', async () => {
    // With TF.js's own shaders, each shape needs a program.
    const options = { genericShaders: false, shapeUniforms: false };
    const { warmed } = await bridge(denseNet(), options);
    let size = 200;
    const meetShape = () => {
      const [values] = read(() => tf.range(0, ++size).reverse());
      expect([answerer(), values[0]]).toEqual(['wasm', size - 1]);
    };
    // It meets a new shape whenever the GPU begins on the last, so the GPU never catches up.
    onGl('shaderSource', (_, text) => text.includes(`getX(${size} -`) && queueMicrotask(meetShape));
    meetShape();
    expect([(await warmed).warnings, onWasm(), answerer()]).toEqual([[], 0, 'webgl']);
    expect(size).toBeGreaterThan(203);
  });
});
