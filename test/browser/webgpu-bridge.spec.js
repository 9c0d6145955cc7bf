import { registerBackend, useBackend } from '../support/backends.js';
import { answerer, footprint } from '../support/bridge.js';
import { readAll, sample } from '../support/corpus.js';
import { expectCode, expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { until } from '../support/wait.js';

async function freshBackend() {
  await useBackend('webgpu');
  const factory = tf.findBackendFactory('webgpu');
  tf.disposeVariables();
  tf.removeBackend('webgpu');
  tf.registerBackend('webgpu', factory);
  await useBackend('webgpu');
}

const image = new ImageData(
  Uint8ClampedArray.from({ length: 4 * 17 * 16 }, (_, i) => (i % 4 === 3 ? 255 : i % 251)),
  16,
);
const frame = (model) =>
  readAll(
    tf.tidy(() =>
      model.predict(tf.browser.fromPixels(image).div(255).add(sample(CONV_INPUT))).softmax(),
    ),
  );

describe('a bridge to WebGPU', () => {
  let expected, model, before;
  beforeAll(async () => {
    await registerBackend('wasm');
    await freshBackend();
    expected = await frame(convNet());
  });
  beforeEach(async () => {
    await freshBackend();
    model = convNet();
    before = footprint();
  });

  for (const [kind, targetOf] of [
    ['a model', () => model],
    ['a function', () => () => frame(model)],
  ]) {
    it(`answers ${kind} from WASM, and then from the GPU with no pipeline to create`, async () => {
      const { via, warmed } = await tfWarmup.bridge(targetOf(), { cache: false });
      expect([via, answerer(), tf.getBackend()]).toEqual(['wasm', 'wasm', 'webgpu']);
      expectSame(await frame(model), expected, 1e-4);
      expect((await warmed).warnings).toEqual([]);
      const late = await countPrograms(() => frame(model));
      expectSame(late.value, expected, 1e-6);
      expect([late.programs, answerer()]).toEqual([0, 'webgpu']);
      await until(() => `${footprint()}` === `${before}`);
    });
  }

  it('leaves the GPU answering after an abort', async () => {
    const controller = new AbortController();
    const { warmed } = await tfWarmup.bridge(model, { cache: false, signal: controller.signal });
    controller.abort();
    await expectCode(warmed, 'ABORTED');
    expect(answerer()).toBe('webgpu');
    expectSame(await frame(model), expected, 1e-6);
  });
});
