import {
  expectFreed,
  freshBackend,
  gl,
  inUse,
  isContextHooked,
  isolateSpecs,
  onCpu,
  onGl,
  onStock,
  spoilShaders,
} from '../support/backend.js';
import { CORPUS, HANDTRACK, infer, load, readAll, sample } from '../support/corpus.js';
import { codesOf, expectCode, expectSame } from '../support/expect.js';
import {
  CONV_INPUT,
  convNet,
  customShader,
  graph,
  lambda,
  node,
  placeholder,
  stack,
} from '../support/models.js';
import { holdTimers, turns, until, whileTimePasses } from '../support/wait.js';

const { warmup } = tfWarmup;
const { prototype: GL } = WebGL2RenderingContext;
const x = () => sample({ shape: [20, 30] });
const lose = () => gl().getExtension('WEBGL_lose_context').loseContext();
const stockAnswers = (flags) => onStock(() => infer(convNet(), sample(CONV_INPUT)), flags);

/** Runs `action` in a task of its own at the nth call of a GL method. */
function atCall(name, nth, action) {
  let calls = 0;
  onGl(name, () => ++calls === nth && setTimeout(action));
}

/** A model of only built-in layers is sketched, and downloads nothing. A patched one is run. */
function patched(model) {
  const [layer] = model.layers;
  layer.call = layer.call.bind(layer);
  return model;
}

describe('faults', () => {
  isolateSpecs();

  it('rejects on a context that is lost already', async () => {
    const model = convNet();
    lose();
    await expectCode(warmup(model), 'CONTEXT_LOST', /new backend/);
  });

  for (const [method, nth] of [
    ['linkProgram', 1],
    ['drawElements', 3],
    ['readPixels', 1],
  ]) {
    it(`rejects and unhooks when the context is lost at ${method}`, async () => {
      const model = method === 'readPixels' ? patched(convNet()) : convNet();
      const before = [tf.memory().numTensors, Object.keys(tf.backend()), Object.keys(tf.engine())];
      atCall(method, nth, lose);
      await expectCode(warmup(model), 'CONTEXT_LOST');
      expect([tf.memory().numTensors, isContextHooked()]).toEqual([before[0], false]);
      // What counts for `stats` stays until then.
      await tfWarmup.restore();
      expect([Object.keys(tf.backend()), Object.keys(tf.engine())]).toEqual(before.slice(1));
    });
  }

  it('rejects when the context is lost while a function waits, or after a warm-up', async () => {
    const model = convNet();
    await warmup(model);
    await expectCode(
      warmup(() => new Promise(() => setTimeout(lose))),
      'CONTEXT_LOST',
    );
    await expectCode(warmup(model), 'CONTEXT_LOST');
    const expected = await stockAnswers();
    const next = convNet();
    await warmup(next);
    expectSame(await infer(next, sample(CONV_INPUT)), expected);
  });

  it('rejects when the backend is removed, and deletes its programs', async () => {
    const [linked, deleted] = [onGl('linkProgram'), onGl('deleteProgram')];
    atCall('drawElements', 2, () => tf.removeBackend('webgl'));
    await expectCode(warmup(convNet()), 'BACKEND_REMOVED');
    expect(deleted.calls.allArgs().filter(([program]) => program).length).toBe(
      linked.calls.count(),
    );
  });

  it('rejects and unhooks when a GL call throws in the drain', async () => {
    for (const method of ['drawElements', 'linkProgram', 'clientWaitSync']) {
      // With half floats the weights' uploads are draws, which a careless failure would drop.
      const expected = await stockAnswers({ WEBGL_FORCE_F16_TEXTURES: true });
      const model = convNet();
      let calls = 0;
      onGl(method, () => {
        if (++calls === 2) throw new Error('out of luck');
      });
      await expectCode(warmup(model), 'RUN_FAILED', /out of luck/);
      await until(() => !isContextHooked());
      await warmup(model);
      expectSame(await infer(model, sample(CONV_INPUT)), expected);
    }
  });

  it('rejects for a failed shader, on a retry too, and works once the shader does', async () => {
    const expected = await stockAnswers();
    const model = convNet();
    const before = inUse().slice(0, 2);
    const spoiler = spoilShaders(/minMaxValue/);
    await expectCode(warmup(model, { genericShaders: false }), 'SHADER_FAILED', /nonsense/);
    await expectCode(warmup(model, { genericShaders: false }), 'SHADER_FAILED');
    await expectFreed(before);
    await warmup(() => {}, { genericShaders: false });
    await expectCode(model.predict(sample(CONV_INPUT)).data(), 'SHADER_FAILED');
    await warmup(() => {}, { genericShaders: false, deferMisses: false, cache: false });
    await until(() => !isContextHooked());
    expect(() => model.predict(sample(CONV_INPUT))).toThrowError(/shader failed/);
    spoiler.and.callThrough();
    await warmup(model, { genericShaders: false });
    expectSame(await infer(model, sample(CONV_INPUT)), expected);
  });

  it('rejects only the reads that depend on a failed shader, forced or not', async () => {
    const bad = () => customShader(x(), 'void main() { nonsense; }').add(1);
    let reads, forced;
    const call = warmup(() => {
      reads = Promise.allSettled([bad().data(), x().abs().data()]);
      forced = bad();
      forced.dataSync();
    });
    await expectCode(call, 'SHADER_FAILED');
    const [spoiled, sound] = await reads;
    expect(spoiled.reason.code).toBe('SHADER_FAILED');
    expectSame(sound.value, await onCpu(() => readAll(x().abs())));
    await expectCode(forced.data(), 'SHADER_FAILED');
  });

  for (const [method, nth] of [
    ['linkProgram', 1],
    ['drawElements', 4],
    ['readPixels', 1],
  ]) {
    it(`stops at an abort at ${method}, with the weights whole`, async () => {
      const expected = await stockAnswers({ WEBGL_DELETE_TEXTURE_THRESHOLD: 0 });
      const model = method === 'readPixels' ? patched(convNet()) : convNet();
      const before = inUse().slice(0, 2);
      const controller = new AbortController();
      atCall(method, nth, () => controller.abort());
      await expectCode(warmup(model, { signal: controller.signal }), 'ABORTED');
      expectSame(await infer(model, sample(CONV_INPUT)), expected);
      await expectFreed(before);
    });
  }

  for (const spec of [CORPUS.facemesh, HANDTRACK]) {
    it(`leaks nothing when ${spec.url} is aborted`, async () => {
      const model = await load(spec);
      const before = tf.memory().numTensors;
      const controller = new AbortController();
      atCall('drawElements', 2, () => controller.abort());
      await expectCode(warmup(model, { signal: controller.signal }), 'ABORTED');
      expect(tf.memory().numTensors).toBe(before);
    });
  }

  it('times out on a download, a function or a backend that never answers', async () => {
    const never = () => new Promise(() => {});
    await expectCode(warmup(never(), { timeoutMs: 20 }), 'TIMEOUT', /20/);
    await expectCode(warmup(never, { timeoutMs: 20 }), 'TIMEOUT');
    spyOn(tf.engine(), 'ready').and.callFake(never);
    await expectCode(warmup(convNet(), { timeoutMs: 20 }), 'TIMEOUT');
    expect(isContextHooked()).toBeFalse();
  });

  it('times out on a fence that never signals, and stops polling', async () => {
    const expected = await stockAnswers();
    const model = convNet();
    const poll = spyOn(GL, 'clientWaitSync').and.returnValue(GL.TIMEOUT_EXPIRED);
    const timeOut = holdTimers(600);
    const warming = warmup(model, { timeoutMs: 600 });
    await until(() => poll.calls.any());
    timeOut();
    await expectCode(whileTimePasses(warming, 100), 'TIMEOUT');
    await whileTimePasses(until(() => !isContextHooked()));
    poll.calls.reset();
    await turns(20);
    expect(poll).not.toHaveBeenCalled();
    poll.and.callThrough();
    expectSame(await infer(model, sample(CONV_INPUT)), expected);
  });

  it('rejects when the model is disposed meanwhile', async () => {
    const model = await load(CORPUS.facemesh);
    atCall('drawElements', 1, () => model.dispose());
    await expectCode(warmup(model), 'MODEL_DISPOSED');
  });

  for (const [name, stub, hidden] of [
    ['never fire', () => 0, false],
    ['do not exist', undefined, false],
    ['never fire in a hidden tab', () => 0, true],
  ]) {
    it(`finishes where idle and animation callbacks ${name}`, async () => {
      const { requestIdleCallback, requestAnimationFrame } = window;
      const saved = { requestIdleCallback, requestAnimationFrame };
      Object.assign(window, { requestIdleCallback: stub, requestAnimationFrame: stub });
      spyOnProperty(Document.prototype, 'hidden').and.returnValue(hidden);
      try {
        expect((await warmup(convNet())).programs.compiled).toBeGreaterThan(2);
      } finally {
        Object.assign(window, saved);
      }
    });
  }

  for (const flags of [{}, { WEBGL_FORCE_F16_TEXTURES: true }]) {
    it(`warns on WebGL 1, and stays right with ${JSON.stringify(flags)}`, async () => {
      const expected = await stockAnswers({
        WEBGL_VERSION: 1,
        WEBGL_DELETE_TEXTURE_THRESHOLD: 0,
        ...flags,
      });
      const model = convNet();
      expect(codesOf(await warmup(model))).toEqual(['WEBGL1']);
      const links = spyOn(WebGLRenderingContext.prototype, 'linkProgram').and.callThrough();
      expectSame(await infer(model, sample(CONV_INPUT)), expected);
      expectSame(await infer(model, sample(CONV_INPUT)), expected);
      expect(links).not.toHaveBeenCalled();
    });
  }

  it('degrades to a plain run on internals that it does not know', async () => {
    const expected = await stockAnswers();
    tf.backend().gpgpu.downloadMatrixDriver = undefined;
    const model = convNet();
    expect(codesOf(await warmup(model))).toEqual(['UNKNOWN_INTERNALS']);
    expect(Object.keys(tf.backend().binaryCache).length).toBeGreaterThan(5);
    expectSame(await infer(model, sample(CONV_INPUT)), expected);

    await freshBackend();
    const graph = await load(CORPUS.facemesh);
    graph.executor.processStack = undefined;
    expect(codesOf(await warmup(graph))).toEqual(['UNKNOWN_INTERNALS']);
  });

  it('refuses bad input before it hooks the backend', async () => {
    const model = convNet([null, null, 3]);
    const state = () => [{ ...tf.env().flags }, Object.keys(tf.backend()), Object.keys(gl())];
    const before = state();
    await expectCode(warmup(model), 'SHAPE_REQUIRED');
    await expectCode(warmup(convNet(), { signal: AbortSignal.abort() }), 'ABORTED');
    expect(state()).toEqual(before);
  });

  it('names the failure of a model that throws, and leaks nothing', async () => {
    const broken = stack(
      tf.layers.dense({ inputShape: [200], units: 200 }),
      lambda((x) => x.reshape([3])),
    );
    const mismatched = await graph([
      placeholder('a', [1, 4]),
      placeholder('b', [1, -1]),
      node('y', 'Mul', ['a', 'b']),
    ]);
    const before = tf.memory().numTensors;
    await expectCode(warmup(broken), 'RUN_FAILED', /Size\(200\)/);
    await expectCode(warmup(mismatched, { shapes: [{ b: [1, 3] }] }), 'RUN_FAILED', /broadcast/);
    expect(tf.memory().numTensors).toBe(before);
  });

  it('goes on when onProgress throws', async () => {
    const onProgress = () => {
      throw new Error('no bar');
    };
    const report = await warmup(stack(lambda((y) => y.sin(), { inputShape: [200] })), {
      onProgress,
    });
    expect(codesOf(report)).toEqual(['CALLBACK_FAILED']);
  });
});
