import { useBackend } from '../support/backends.js';
import { infer, sample } from '../support/corpus.js';
import { expectCode, expectSame } from '../support/expect.js';
import { inFrame, TF, WARMUP } from '../support/frame.js';
import { CONV_INPUT, convNet, denseNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';

const { warmup, measure, exportManifest } = tfWarmup;
const scenario = (...call) => inFrame([TF, WARMUP], '/test/support/scenarios.js', ...call);
const backend = 'webgpu';

describe('WebGPU', () => {
  beforeEach(async () => {
    await useBackend(backend);
    const factory = tf.findBackendFactory(backend);
    tf.removeBackend(backend);
    tf.registerBackend(backend, factory);
    await useBackend(backend);
  });

  for (const model of [undefined, 'facemesh']) {
    it(`gives stock's answers on ${model ?? 'a small model'}, and creates no pipeline later`, async () => {
      const { report, answers, late, leaked } = await scenario('warmed', { backend, model });
      expectSame(answers, await scenario('stock', { backend, model }));
      expect([report.warnings, late, leaked]).toEqual([[], 0, 0]);
      expect(report.programs.compiled).toBeGreaterThan(3);
    });
  }

  it('creates pipelines only asynchronously, and never leaves a stand-in with TF.js', async () => {
    const blocking = spyOn(GPUDevice.prototype, 'createComputePipeline').and.callThrough();
    const cached = new Set();
    const onProgress = () =>
      Object.values(tf.backend().pipelineCache).forEach((each) => cached.add(each.constructor));
    await warmup(convNet(), { onProgress });
    expect(blocking).not.toHaveBeenCalled();
    expect([...cached]).toEqual([GPUComputePipeline]);
  });

  it('replays WGSL, which a later warm-up adopts', async () => {
    await warmup(convNet(), { key: 'wgsl' });
    const manifest = await exportManifest('wgsl');
    expect(await scenario('prewarmThenWarm', { backend }, manifest)).toEqual({
      replayed: manifest.programs.length,
      late: 0,
    });
  });

  it('warms a function, and reports misses', async () => {
    const [model, onMiss] = [convNet(), jasmine.createSpy()];
    const { value } = await warmup(() => infer(model, sample(CONV_INPUT)), {
      onMiss,
      repeatable: true,
    });
    expectSame(value, await scenario('stock', { backend }));
    const { programs } = await countPrograms(() =>
      sample({ shape: [40, 40] })
        .sin()
        .data(),
    );
    expect([programs, onMiss.calls.count()]).toEqual([1, 1]);
  });

  it('rejects for a failed pipeline or a lost device', async () => {
    spyOn(GPUDevice.prototype, 'createComputePipelineAsync').and.rejectWith(new Error('refused'));
    await expectCode(warmup(convNet()), 'SHADER_FAILED', /refused/);
    const model = denseNet();
    tf.backend().device.destroy();
    await tf.backend().device.lost;
    await expectCode(warmup(model), 'CONTEXT_LOST');
  });

  it('is measured on a cold twin', async () => {
    await warmup(convNet());
    const { cold, warm } = await measure(convNet);
    expect([cold.programs > 3, warm.programs]).toEqual([true, 0]);
  });
});
