import { inUse, isolateSpecs, onStock } from '../support/backend.js';
import { registerBackend } from '../support/backends.js';
import { CORPUS, infer, load, readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';

const { bridge } = tfWarmup;
const onWasm = () => tf.engine().registry.wasm.numDataIds();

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
      const early = await countPrograms(() => run(model));
      expect([via, tf.getBackend(), early.programs, onWasm() > 0]).toEqual([
        'wasm',
        'webgl',
        0,
        true,
      ]);
      expectSame(early.value, expected, 1e-3);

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
});
