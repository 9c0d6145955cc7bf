import { freshBackend, inUse, isolateSpecs, onCpu, onGl, onStock } from '../support/backend.js';
import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { expectCode, expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, DENSE_INPUT, denseNet, lambda, stack } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { skippableClock, turns, until, watchPhase } from '../support/wait.js';

const { measure, tune, warmup } = tfWarmup;

describe('measure', () => {
  isolateSpecs();

  it('prints cold against warm for FaceMesh', async () => {
    const { cold, warm, steadyMs, times } = await measure(() => load(CORPUS.facemesh));
    const line = ({ firstMs, firstResultMs, longestFreezeMs, programs }) =>
      `first inference ${firstMs.toFixed()} ms, first result ${firstResultMs.toFixed()} ms, freeze ${longestFreezeMs.toFixed()} ms, ${programs} programs`;
    console.info(
      `\nFaceMesh (GL may be software)\n  cold: ${line(cold)}\n  warm: ${line(warm)}\n  steady: ${steadyMs.toFixed()} ms`,
    );
    expect([cold.programs > 50, warm.programs]).toEqual([true, 0]);
    expect([times.wallMs, times.uploadWaitMs, times.downloadWaitMs]).toEqual(
      Array(3).fill(jasmine.any(Number)),
    );
  });

  it('compiles new shader text on every call', async () => {
    const texts = [];
    onGl('shaderSource', (_, text) => text.includes('outputColor') && texts.push(text));
    await measure(denseNet);
    await measure(denseNet);
    expect(new Set(texts).size).toBe(texts.length);
  });

  it("leaves the app's backend, flags and tensors alone, even those that it uses meanwhile", async () => {
    const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
    const model = convNet();
    await warmup(model);
    // Stock TF.js notes these flags' defaults when it first needs them, as in the cold run.
    for (const flag of ['USE_SETTIMEOUTCUSTOM', 'ENGINE_COMPILE_ONLY']) tf.env().get(flag);
    const state = () => [
      tf.backend(),
      tf.findBackend('webgl'),
      { ...tf.env().flags },
      inUse().slice(0, 2),
    ];
    const before = state();
    await measure(async () => {
      expectSame(await infer(model, sample(CONV_INPUT)), expected);
      return denseNet();
    });
    await measure(() => model);
    expect(state()).toEqual(before);
    const after = await countPrograms(() => infer(model, sample(CONV_INPUT)));
    expectSame(after.value, expected);
    expect(after.programs).toBe(0);
  });

  it('rejects bad input, and puts the backend back', async () => {
    const backend = tf.backend();
    await expectCode(measure(denseNet()), 'INVALID_TARGET', /function that loads/);
    await expectCode(
      measure(() => 3),
      'INVALID_TARGET',
    );
    await expectCode(
      measure(() => convNet([null, null, 3])),
      'SHAPE_REQUIRED',
    );
    expect(tf.backend()).toBe(backend);
  });
});

describe('measure and tune beside the app', () => {
  isolateSpecs();

  const tinyNet = () => stack(tf.layers.activation({ activation: 'tanh', inputShape: [200] }));
  const answers = (model) => infer(model, sample(DENSE_INPUT));

  for (const [name, call] of Object.entries({ measure, tune })) {
    it(`${name} lets an inference loop run on`, async () => {
      const expected = await onStock(() => answers(denseNet()));
      const model = denseNet();
      const before = inUse().slice(0, 2);
      let [isMeasuring, isLooping, frames] = [true, true, 0];
      const loop = async () => {
        for (; isMeasuring; frames++) expectSame(await answers(model), expected);
      };
      const looping = loop().finally(() => (isLooping = false));
      await call(tinyNet).finally(() => (isMeasuring = false));
      await until(() => !isLooping);
      await looping;
      expect(frames).toBeGreaterThan(1);
      expect(inUse().slice(0, 2)).toEqual(before);
    });

    it(`${name} gives up on a load that never settles`, async () => {
      const state = () => [tf.backend(), Object.keys(tf.engine().registry)];
      const before = state();
      const controller = new AbortController();
      const never = () => new Promise(() => {});
      const abortAndHang = () => (setTimeout(() => controller.abort()), never());
      await expectCode(call(abortAndHang, { signal: controller.signal }), 'ABORTED');
      await expectCode(call(never, { timeoutMs: 50 }), 'TIMEOUT');
      expect(state()).toEqual(before);
    });
  }

  it("measure keeps the app's old model, though tensors are made while it loads", async () => {
    const model = tinyNet();
    const weighted = denseNet();
    const made = [];
    for (const old of [weighted, model]) {
      const expected = await answers(old);
      await measure(async () => {
        setTimeout(() => made.push(sample(DENSE_INPUT)));
        await turns(2);
        return old;
      });
      expectSame(await answers(old), expected);
    }
    expect(made.map((x) => x.isDisposed)).not.toContain(true);
  });

  it('measure leaves a warm-up that is going on to finish on its own backend', async () => {
    const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
    const model = convNet();
    const { reached, onProgress } = watchPhase('compile');
    const [report, { warm }] = await Promise.all([
      warmup(model, { onProgress }),
      reached.then(() => measure(tinyNet)),
    ]);
    const first = await countPrograms(() => infer(model, sample(CONV_INPUT)));
    expectSame(first.value, expected);
    expect([report.warnings, first.programs, warm.programs]).toEqual([[], 0, 0]);
    expect(report.ops.map(({ kernel }) => kernel)).toEqual(
      (await warmup(model)).ops.map(({ kernel }) => kernel),
    );
  });
});

describe('tune', () => {
  isolateSpecs();

  /** Loads a model that seems to take a second unless `isFast`, and is wrong when `isWrong`. */
  function rigged(isFast, isWrong = () => false) {
    const skip = skippableClock();
    const call = (x) => {
      if (!isFast()) skip(1000);
      return x.add(isWrong() ? 2 : 1);
    };
    return () => stack(lambda(call, { inputShape: [200] }));
  }
  const unpacked = () => !tf.env().get('WEBGL_PACK');
  const noPackedDepthwise = () => !tf.env().get('WEBGL_PACK_DEPTHWISECONV');

  it('throws out a wrong candidate, and warmup applies the winner', async () => {
    const fractions = [];
    const onProgress = ({ fraction }) => fractions.push(fraction);
    // A trial has flags of its own, even on a backend that the app has warmed.
    await onCpu(() => warmup(denseNet()));
    const tensors = tf.memory().numTensors;
    const { best, candidates } = await tune(rigged(noPackedDepthwise, unpacked), {
      key: 'k',
      goal: 'steady',
      onProgress,
    });
    expect(candidates.filter(({ status }) => status === 'wrong').map(({ flags }) => flags)).toEqual(
      [{ WEBGL_PACK: false }],
    );
    expect(candidates.map(({ backend }) => backend)).toContain('cpu');
    expect([best.backend, best.flags]).toEqual(['webgl', { WEBGL_PACK_DEPTHWISECONV: false }]);
    expect([fractions.length, fractions.at(-1), tf.memory().numTensors]).toEqual([
      candidates.length + 1,
      1,
      tensors,
    ]);

    const { flags } = await warmup(denseNet(), { key: 'k' });
    expect(flags).toEqual({
      WEBGL_PACK_DEPTHWISECONV: { value: false, reason: jasmine.stringContaining('tune') },
    });
    await freshBackend({ WEBGL_PACK_DEPTHWISECONV: true });
    expect((await warmup(denseNet(), { key: 'k' })).flags).toEqual({});
  });

  it('names another backend as the winner, and leaves the change to the app', async () => {
    const { best } = await tune(
      rigged(() => tf.getBackend() === 'cpu'),
      { key: 'k' },
    );
    expect([best.backend, (await warmup(denseNet(), { key: 'k' })).backend]).toEqual([
      'cpu',
      'webgl',
    ]);
  });

  it('stops at an abort, and skips what its time budget leaves out', async () => {
    const controller = new AbortController();
    const onProgress = ({ done }) => done === 1 && controller.abort();
    await expectCode(tune(denseNet, { signal: controller.signal, onProgress }), 'ABORTED');

    const skip = skippableClock();
    const { candidates } = await tune(denseNet, {
      timeoutMs: 60_000,
      onProgress: ({ done }) => done === 2 && skip(60_000),
    });
    expect(candidates.slice(0, 3).map(({ status }) => status)).toEqual(['ok', 'ok', 'skipped']);
  });
});
