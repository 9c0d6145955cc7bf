import {
  dropBackend,
  freshBackend,
  gl,
  holdFences,
  isolateSpecs,
  onStock,
  spoilShaders,
} from '../support/backend.js';
import { registerBackend } from '../support/backends.js';
import { answerer, bridgeHooks, footprint, onHelpers } from '../support/bridge.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { codesOf, expectCode, expectSame } from '../support/expect.js';
import { inFrame, TF, WARMUP } from '../support/frame.js';
import { CONV_INPUT, convNet, DENSE_INPUT, denseNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { holdTimers, until, watchPhase, whileTimePasses } from '../support/wait.js';

const { bridge, warmup } = tfWarmup;
const WASM = '/node_modules/@tensorflow/tfjs-backend-wasm/dist/tf-backend-wasm.min.js';
const run = (model) => infer(model, sample(DENSE_INPUT));

describe('a bridge in trouble', () => {
  let expected, model, before;
  beforeAll(async () => {
    await registerBackend('wasm');
    expected = await onStock(() => run(denseNet()));
  });
  isolateSpecs();
  beforeEach(() => {
    model = denseNet();
    before = footprint();
  });

  async function expectAnswersFrom(name) {
    expect(answerer()).toBe(name);
    expectSame(await run(model), expected, 1e-4);
  }

  async function expectHandedOver() {
    await expectAnswersFrom('webgl');
    await until(() => `${footprint()}` === `${before}`);
  }

  for (const [via, message] of [
    ['absent', /not registered/],
    ['webgl', /active backend/],
  ]) {
    it(`is a warm-up with a warning, via "${via}"`, async () => {
      const crossing = await bridge(model, { via });
      const { warnings } = await crossing.warmed;
      expect([crossing.via, codesOf({ warnings })]).toEqual([null, ['NO_BRIDGE']]);
      expect(warnings[0].message).toMatch(message);
      expect((await countPrograms(expectHandedOver)).programs).toBe(0);
    });
  }

  for (const fault of ['a missing binary', 'a policy that forbids WASM']) {
    it(`is a warm-up with a warning, given ${fault}`, async () => {
      const scripts = [TF, WASM, WARMUP];
      expect(await inFrame(scripts, '/test/support/bridge.js', 'withBrokenWasm', fault)).toEqual({
        last: 199 ** 2,
        via: null,
        codes: ['NO_BRIDGE'],
        answerer: 'webgl',
        hooks: [],
      });
    });
  }

  it('is a warm-up with no warning on a warm backend', async () => {
    const work = () => run(model);
    for (const target of [model, work]) {
      await warmup(target);
      const { via, warmed } = await bridge(target);
      expect([via, (await warmed).warnings]).toEqual([null, []]);
      await expectHandedOver();
    }
  });

  it('refuses bad options, and passes on what a download or a function throws', async () => {
    await expectCode(bridge(model, { via: 7 }), 'INVALID_OPTION', /via/);
    const error = new Error('Mine');
    const fail = () => until(() => answerer() === 'wasm').then(() => Promise.reject(error));
    await expectAsync(bridge(fail())).toBeRejectedWith(error);
    await expectAsync(bridge(fail)).toBeRejectedWith(error);
    await expectHandedOver();
  });

  it('leaves the GPU answering after an abort', async () => {
    const controller = new AbortController();
    const { reached, onProgress } = watchPhase('compile');
    const { warmed } = await bridge(model, { signal: controller.signal, onProgress });
    const made = tf.tidy(() => model.predict(sample(DENSE_INPUT)));
    await reached;
    controller.abort();
    await expectCode(warmed, 'ABORTED');
    expectSame(await readAll(made), expected, 1e-4);
    await expectHandedOver();
  });

  it('leaves the GPU answering after a timeout', async () => {
    const timeoutMs = 1234;
    const [release, timeOut] = [holdFences(), holdTimers(timeoutMs)];
    const { warmed } = await bridge(model, { timeoutMs });
    await expectAnswersFrom('wasm');
    timeOut();
    await expectCode(whileTimePasses(warmed, 100), 'TIMEOUT');
    release();
    await expectHandedOver();
  });

  for (const [code, breakGpu] of [
    ['SHADER_FAILED', () => spoilShaders(/void main/)],
    ['CONTEXT_LOST', () => gl().getExtension('WEBGL_lose_context').loseContext()],
  ]) {
    it(`leaves WASM answering after ${code}, until the backend is removed`, async () => {
      const { reached, onProgress } = watchPhase('compile');
      const { warmed } = await bridge(model, { onProgress });
      await reached;
      breakGpu();
      await expectCode(warmed, code);
      await expectAnswersFrom('wasm');
      model.dispose();
      expect(onHelpers()).toBe(before[2]);
      dropBackend();
      expect(bridgeHooks()).toEqual([]);
    });
  }

  it('settles when the GPU backend is removed', async () => {
    const { warmed } = await bridge(model);
    await expectAnswersFrom('wasm');
    const made = tf.tidy(() => tf.neg([1, 2]));
    model.dispose();
    dropBackend();
    await expectCode(warmed, 'BACKEND_REMOVED');
    await freshBackend();
    expectSame(await readAll(made), [[-1, -2]]);
    expect([onHelpers(), bridgeHooks()]).toEqual(before.slice(2));
  });

  it('goes on as a warm-up when the WASM backend is removed', async () => {
    const factory = tf.findBackendFactory('wasm');
    const { warmed } = await bridge(model);
    const made = tf.tidy(() => model.predict(sample(DENSE_INPUT)));
    tf.removeBackend('wasm');
    tf.registerBackend('wasm', factory, 2);
    await warmed;
    expectSame(await readAll(made), expected, 1e-4);
    await expectHandedOver();
  });

  it('settles when the model is disposed', async () => {
    const other = convNet();
    const { warmed } = await bridge(other);
    await infer(other, sample(CONV_INPUT));
    other.dispose();
    await expectCode(warmed, 'MODEL_DISPOSED');
    await expectHandedOver();
  });

  it('hands over once for two bridges, when the later one is warm', async () => {
    const gate = Promise.withResolvers();
    const { reached, onProgress } = watchPhase('done');
    const second = bridge(() => gate.promise.then(() => run(model)));
    const first = await bridge(model, { onProgress });
    await reached;
    await expectAnswersFrom('wasm');
    gate.resolve();
    const { value, via, warmed } = await second;
    expectSame(value, expected, 1e-4);
    expect([first.via, via]).toEqual(['wasm', 'wasm']);
    await Promise.all([first.warmed, warmed]);
    expect((await countPrograms(expectHandedOver)).programs).toBe(0);
  });

  it('keeps one bridge when another is aborted', async () => {
    const controller = new AbortController();
    const release = holdFences();
    const [aborted, kept] = await Promise.all([
      bridge(model, { signal: controller.signal }),
      bridge(model),
    ]);
    controller.abort();
    await expectCode(whileTimePasses(aborted.warmed, 100), 'ABORTED');
    await expectAnswersFrom('wasm');
    release();
    await kept.warmed;
    expect((await countPrograms(expectHandedOver)).programs).toBe(0);
  });
});
