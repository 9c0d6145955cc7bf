import { useBackend } from '../support/backends.js';
import { infer, random, sample } from '../support/corpus.js';
import { codesOf, expectCode, expectSame } from '../support/expect.js';
import { inFrame, TF, WARMUP } from '../support/frame.js';
import { CONV_INPUT, convNet, denseNet } from '../support/models.js';
import { countPrograms, spy } from '../support/spy.js';
import { turns, until, whileTimePasses } from '../support/wait.js';

const { warmup, measure, exportManifest } = tfWarmup;
const scenario = (...call) => inFrame([TF, WARMUP], '/test/support/scenarios.js', ...call);
const backend = 'webgpu';

async function freshBackend() {
  await useBackend(backend);
  const factory = tf.findBackendFactory(backend);
  tf.removeBackend(backend);
  tf.registerBackend(backend, factory);
  await useBackend(backend);
}

/** Gives a function that says how many of each call there have been since it last said. */
function watchCalls() {
  const spies = Object.entries({
    modules: [GPUDevice, 'createShaderModule'],
    blocking: [GPUDevice, 'createComputePipeline'],
    started: [GPUDevice, 'createComputePipelineAsync'],
    dispatches: [GPUComputePassEncoder, 'dispatchWorkgroups'],
    downloads: [GPUBuffer, 'mapAsync'],
  }).map(([what, [type, name]]) => [what, spyOn(type.prototype, name).and.callThrough()]);
  return () => {
    const counts = Object.fromEntries(spies.map(([what, { calls }]) => [what, calls.count()]));
    for (const [, { calls }] of spies) calls.reset();
    return counts;
  };
}

/** Large enough that TF.js does not compute it on the CPU. */
const square = (seed) => sample({ shape: [32, 32] }, seed);

/** Leaves the backend hooked, with misses deferred. */
const hookBackend = (options) => warmup(() => square().abs(), { cache: false, ...options });

function memory() {
  const { numTensors, numDataBuffers, numBytes, numBytesInGPU } = tf.memory();
  return [numTensors, numDataBuffers, numBytes, numBytesInGPU, tf.backend().numDataIds()];
}

/** Ops, reads and disposals in a seeded order. Gives all that was read. */
async function interleave(seed) {
  const next = random(seed);
  const pick = (list) => list[Math.floor(next() * list.length)];
  const live = [square(1).neg(), square(2).neg()];
  const reads = [];
  const reading = new Map();
  const ops = [
    (a, b) => a.add(b),
    (a, b) => a.mul(b).sin(),
    (a) => a.transpose(),
    (a) => a.sub(a.mean(1, true)),
    (a) => a.clipByValue(-next(), next()),
    (a, b) => tf.imag(tf.complex(a, b)),
    (a) => a.maximum(square(reads.length)),
  ];
  for (let step = 0; step < 120; step++) {
    const [choice, x] = [next(), pick(live)];
    if (choice < 0.5) live.push(tf.tidy(() => pick(ops)(x, pick(live))));
    else if (choice < 0.7) {
      reads.push(x.data());
      reading.set(x.dataId, Promise.all([reading.get(x.dataId), reads.at(-1)]));
    } else if (choice < 0.94) {
      // TF.js's own read fails if its tensor is disposed meanwhile.
      if (live.length > 2 && !reading.has(x.dataId)) live.splice(live.indexOf(x), 1)[0].dispose();
    } else if (choice < 0.99) await reads[Math.floor(reads.length / 2)];
    else live.push(x.dataToGPU().tensorRef);
  }
  const values = await Promise.all([...reads, ...live.map((x) => x.data())]);
  tf.dispose(live);
  return values;
}

describe('WebGPU', () => {
  beforeEach(freshBackend);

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

  it('has all pipelines of a pure model in flight at once, and runs no inference', async () => {
    const model = convNet();
    const create = GPUDevice.prototype.createComputePipelineAsync;
    const calls = watchCalls();
    const { promise: stepped, resolve } = Promise.withResolvers();
    GPUDevice.prototype.createComputePipelineAsync.and.callFake(function (descriptor) {
      return stepped.then(() => create.call(this, descriptor));
    });
    // No pipeline arrives before the last layer has had its turn.
    const undo = spy(tf.engine(), 'runKernelFunc', ([{ kernelName }]) => {
      if (kernelName === 'Tanh') resolve();
    });
    const { programs } = await warmup(model, { cache: false }).finally(undo);
    const { compiled } = programs;
    const none = { modules: 0, blocking: 0, started: 0, dispatches: 0, downloads: 0 };
    expect(calls()).toEqual({ ...none, modules: compiled, started: compiled });
    await infer(model, sample(CONV_INPUT));
    expect(calls()).toEqual({ ...none, dispatches: jasmine.any(Number), downloads: 1 });
  });

  it('reads real data for real, within a sketch too', async () => {
    const [model, real] = [convNet(), square().abs()];
    let read;
    const undo = spy(tf.backend(), 'uploadToGPU', () => (read ??= real.data()));
    await warmup(model, { cache: false }).finally(undo);
    const expected = square().dataSync().map(Math.abs);
    expect([await read, await real.data()]).toEqual([expected, expected]);
  });

  it("runs a function once and a miss without blocking, with stock's answers", async () => {
    const miss = () => tf.tidy(() => square().cos().exp()).data();
    const expected = [await infer(convNet(), sample(CONV_INPUT)), await miss()];
    await freshBackend();
    const [model, calls, onMiss] = [convNet(), watchCalls(), jasmine.createSpy()];
    const run = jasmine.createSpy().and.callFake(() => infer(model, sample(CONV_INPUT)));
    const { value } = await warmup(run, { cache: false, onMiss });
    expect([run.calls.count(), calls().blocking]).toEqual([1, 0]);
    const missed = miss();
    expect(calls()).toEqual(jasmine.objectContaining({ started: 0, blocking: 0, dispatches: 0 }));
    expect([value, await missed]).toEqual(expected);
    expect(calls()).toEqual(jasmine.objectContaining({ started: 2, blocking: 0 }));
    expect(onMiss.calls.count()).toBe(2);

    await hookBackend({ deferMisses: false });
    square().tan();
    expect(calls()).toEqual(jasmine.objectContaining({ blocking: 1 }));
  });

  it("gives stock's answers in any order of ops, reads and disposals, and leaks nothing", async () => {
    for (const seed of [1, 2, 3]) {
      const outcomes = [];
      for (const isHooked of [false, true]) {
        await freshBackend();
        await (isHooked ? hookBackend() : square().abs().data());
        const before = memory();
        const values = await interleave(seed);
        outcomes.push({ values, growth: memory().map((count, i) => count - before[i]) });
      }
      const [stock, ours] = outcomes;
      expectSame(ours.values, stock.values);
      expect(ours.growth).toEqual(stock.growth);
    }
  });

  it('forces the queue for what cannot wait', async () => {
    const uses = {
      dataToGPU: (x) => x.dataToGPU().tensorRef.data(),
      time: (x) => tf.time(() => x.square()).then(() => x.data()),
      dataSync: (x) => x.dataSync(),
      draw(x) {
        const context = new OffscreenCanvas(32, 32).getContext('2d');
        tf.browser.draw(x.abs(), context.canvas);
        return context.getImageData(0, 0, 32, 32).data;
      },
      zeroCopy(x) {
        const { device } = tf.backend();
        const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
        const buffer = device.createBuffer({ size: 4 * x.size, usage });
        device.queue.writeBuffer(buffer, 0, new Float32Array(x.size).fill(3));
        const values = x.add(tf.tensor({ buffer, zeroCopy: true }, x.shape)).data();
        device.queue.writeBuffer(buffer, 0, new Float32Array(x.size));
        return values;
      },
    };
    const expected = {};
    for (const [name, use] of Object.entries(uses)) expected[name] = await use(square().sin());
    for (const [name, use] of Object.entries(uses)) {
      await freshBackend();
      const report = await warmup(() => use(square().sin()), { cache: false });
      expect(report.value).withContext(name).toEqual(expected[name]);
      expect(codesOf(report)).withContext(name).toEqual(['SYNC_READ']);
    }
  });

  it('creates no more pipelines than stock for a cold call that cannot wait', async () => {
    const uses = {
      dataSync: (x) => x.dataSync(),
      dataToGPU: (x) => x.dataToGPU().tensorRef.data(),
      draw: (x) =>
        tf.browser.draw(
          x.abs().minimum(1).reshape([7, 7, 5]).slice([0, 0, 0], [7, 7, 3]),
          new OffscreenCanvas(7, 7),
        ),
      nonMaxSuppression: (x) =>
        tf.image
          .nonMaxSuppression(
            x.flatten().slice(0, 244).reshape([61, 4]),
            x.flatten().slice(0, 61),
            3,
          )
          .data(),
      'a change of backend': (x) => tf.setBackend('cpu').then(() => x.abs().data()),
    };
    const calls = watchCalls();
    for (const [name, use] of Object.entries(uses)) {
      const counts = [];
      for (const isOurs of [false, true]) {
        await tfWarmup.restore();
        await freshBackend();
        if (isOurs) tfWarmup.install({ cache: false, onWarning() {} });
        calls();
        await use(convNet().predict(sample(CONV_INPUT)));
        // From now on the app is known to block, so not even a read in a later task wastes a creation.
        await useBackend(backend);
        const later = square().sin();
        await turns(5);
        later.dataSync();
        const { started, blocking } = calls();
        counts.push(started + blocking);
      }
      expect(counts[1]).withContext(name).toBe(counts[0]);
    }
    await tfWarmup.restore();
  });

  it('runs a repeatable function again where it hands a result on, and leaks nothing', async () => {
    const uses = {
      dataToGPU: (x) => void x.dataToGPU(),
      draw: (x) => tf.browser.draw(x, new OffscreenCanvas(32, 32)),
    };
    for (const [name, use] of Object.entries(uses)) {
      await freshBackend();
      const before = tf.backend().numDataIds();
      const run = jasmine.createSpy().and.callFake(() => tf.tidy(() => use(square().abs())));
      const report = await warmup(run, { cache: false, repeatable: true });
      await turns(3);
      expect([codesOf(report), run.calls.count(), tf.backend().numDataIds()])
        .withContext(name)
        .toEqual([[], 2, before]);
    }
  });

  it("creates a record's pipelines in the order of need", async () => {
    await warmup(convNet(), { key: 'order' });
    const sources = (await exportManifest('order')).programs.map(({ source }) => source);
    await freshBackend();
    const { calls } = spyOn(GPUDevice.prototype, 'createShaderModule').and.callThrough();
    await warmup(
      until(() => calls.count() === sources.length).then(() => convNet()),
      { key: 'order' },
    );
    expect(calls.allArgs().map(([{ code }]) => code)).toEqual(sources);
  });

  it("keeps TF.js's compile-only mode working, even beside a miss", async () => {
    const model = convNet();
    await hookBackend();
    const missed = square().cos().data();
    tf.env().set('WEBGPU_ENGINE_COMPILE_ONLY', true);
    tf.dispose(model.predict(sample(CONV_INPUT)));
    await tf.backend().checkCompileCompletionAsync();
    tf.env().set('WEBGPU_ENGINE_COMPILE_ONLY', false);
    const { value, programs } = await countPrograms(() => infer(model, sample(CONV_INPUT)));
    expect(programs).toBe(0);
    expectSame(value, await scenario('stock', { backend }));
    expectSame(await missed, await square().cos().data());
  });

  it('rejects only the reads that depend on a failed pipeline, and all at a removal', async () => {
    await hookBackend();
    const create = spyOn(GPUDevice.prototype, 'createComputePipelineAsync');
    create.and.rejectWith(new Error('refused'));
    const [spoiled, sound] = [square().sin().abs().data(), square().abs().data()];
    await expectCode(spoiled, 'SHADER_FAILED', /refused/);
    expectSame(await sound, square().dataSync().map(Math.abs));

    create.and.returnValue(new Promise(() => {}));
    const lost = square().cos().data();
    tf.backend().device.destroy();
    await expectCode(lost, 'CONTEXT_LOST');
    await freshBackend();
    create.and.callThrough();
    await hookBackend();
    const removed = expectCode(square().cos().data(), 'BACKEND_REMOVED');
    tf.backend().dispose();
    await removed;
  });

  it('replays WGSL, which a later warm-up adopts', async () => {
    await warmup(convNet(), { key: 'wgsl' });
    const manifest = await exportManifest('wgsl');
    expect(await scenario('prewarmThenWarm', { backend }, manifest)).toEqual({
      replayed: manifest.programs.length,
      late: 0,
    });
  });

  it('learns the first use of a replayed pipeline, which is no miss', async () => {
    const late = () => square().cos().data();
    const { value: expected } = await warmup(late, { key: 'late' });
    const manifest = await exportManifest('late');
    await freshBackend();
    const onMiss = jasmine.createSpy();
    await hookBackend({ manifest, onMiss, cache: true, key: 'used' });
    const { value, programs } = await countPrograms(() => late().then(late));
    expect([value, programs, onMiss.calls.count()]).toEqual([expected, 0, 0]);
    const learned = async () => (await exportManifest('used')).ops.map(({ kernel }) => kernel);
    while (!(await learned()).includes('Cos')) await turns();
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

  it('finishes though no pipeline ever arrives', async () => {
    spyOn(GPUDevice.prototype, 'createComputePipelineAsync').and.returnValue(new Promise(() => {}));
    const model = convNet();
    await whileTimePasses(warmup(model, { cache: false }));
    expectSame(await infer(model, sample(CONV_INPUT)), await scenario('stock', { backend }));
  });

  it('is measured on a cold twin', async () => {
    await warmup(convNet());
    const { cold, warm } = await measure(convNet);
    expect([cold.programs > 3, warm.programs]).toEqual([true, 0]);
  });
});
