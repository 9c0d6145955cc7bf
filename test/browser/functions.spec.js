import {
  dropBackend,
  inUse,
  isContextHooked,
  isolateSpecs,
  onCpu,
  onGl,
  onStock,
} from '../support/backend.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { codesOf, expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { until, watchPhase } from '../support/wait.js';

const { warmup } = tfWarmup;
const x = () => sample({ shape: [20, 30] });

describe('warmup of a function', () => {
  isolateSpecs();

  it('runs it once, gives its real value, and lets timers tick between links and draws', async () => {
    const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
    const model = convNet();
    const run = jasmine.createSpy().and.callFake(() => infer(model, sample(CONV_INPUT)));
    const events = [];
    onGl('linkProgram', () => setTimeout(() => events.push('timer')));
    onGl('drawElements', () => events.push('draw'));
    const report = await warmup(run);
    expectSame(report.value, expected);
    expect(run).toHaveBeenCalledTimes(1);
    expect([events[0], events.at(-1)]).toEqual(['timer', 'draw']);
    expect((await countPrograms(run)).programs).toBe(0);
  });

  it('warms the read-back of the tensors that a synchronous function gives', async () => {
    const { value } = await warmup(() => ({ y: x().sin() }));
    const again = await countPrograms(() => x().sin().data());
    expect(again.programs).toBe(0);
    expectSame(await value.y.data(), again.value);
  });

  it('reads a video frame', async () => {
    const canvas = Object.assign(document.createElement('canvas'), { width: 16, height: 16 });
    const context = canvas.getContext('2d');
    context.fillStyle = 'orange';
    const painter = setInterval(() => context.fillRect(0, 0, 16, 8), 20);
    const video = Object.assign(document.createElement('video'), {
      muted: true,
      srcObject: canvas.captureStream(),
    });
    await video.play();
    const probe = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
    await until(() => {
      probe.drawImage(video, 0, 0);
      return probe.getImageData(0, 0, 1, 1).data[0] > 0;
    });
    video.pause();
    clearInterval(painter);
    const work = () => readAll([x().sin(), tf.browser.fromPixels(video)]);
    const expected = await onStock(work);
    expect(expected[1].some(Boolean)).toBeTrue();
    expectSame((await warmup(work)).value, expected);
  });

  it('passes on what the function throws', async () => {
    const failure = new Error('no face');
    const run = async () => {
      await x().sin().data();
      throw failure;
    };
    await expectAsync(warmup(run)).toBeRejectedWith(failure);
    await until(() => !isContextHooked());
  });

  it('names a synchronous read, and suggests `repeatable`', async () => {
    const report = await warmup(() => tf.topk(x().abs(), 2).values.arraySync());
    expect(codesOf(report)).toEqual(['SYNC_READ']);
    expect(report.warnings[0].message).toMatch(/TopK.*dataSync.*repeatable/);
    expect(report.value).toEqual(await onCpu(() => tf.topk(x().abs(), 2).values.arraySync()));
  });

  it('breaks a repeatable function off at its synchronous reads, and leaks nothing', async () => {
    const work = async () => {
      const [input, a] = [x(), []];
      const sine = input.sin();
      a.push(sine.dataSync());
      const cosine = sine.cos();
      a.push(await cosine.data());
      a.push(tf.tidy(() => cosine.tan().dataSync()));
      tf.dispose([input, sine, cosine]);
      return a;
    };
    const expected = await onStock(work);
    const before = inUse();
    const run = jasmine.createSpy().and.callFake(work);
    const report = await warmup(run, { repeatable: true });
    expectSame(report.value, expected);
    expect(report.warnings).toEqual([]);
    expect(run.calls.count()).toBe(3);
    expect(report.ops.find(({ kernel }) => kernel === 'Sin').count).toBe(1);
    expect(inUse()).toEqual(before);
  });

  it('notices a break that the function swallows, or that never reaches its promise', async () => {
    const expected = await onStock(() => readAll(x().sin()));
    const swallowing = () => {
      try {
        return x().sin().dataSync();
      } catch {
        return [];
      }
    };
    expectSame((await warmup(swallowing, { repeatable: true })).value, expected);
    const deaf = () => ({
      then: (resolve) =>
        void Promise.resolve()
          .then(() => x().exp().dataSync())
          .then(resolve),
    });
    // The break becomes a rejection that nobody handles, which Jasmine hears of before we do.
    await jasmine.spyOnGlobalErrorsAsync(async () => {
      expect((await warmup(deaf, { repeatable: true })).value.length).toBe(600);
    });
  });

  it("never breaks off the app's own synchronous reads", async () => {
    const own = [];
    const timer = setInterval(
      () =>
        own.push(
          tf.tidy(() =>
            x()
              .pow(own.length % 3)
              .neg()
              .dataSync(),
          ),
        ),
      5,
    );
    const model = convNet();
    await warmup(() => tf.tidy(() => model.predict(sample(CONV_INPUT)).dataSync()), {
      repeatable: true,
    });
    await until(() => own.length);
    clearInterval(timer);
    expect(own[0][0]).toBe(-1);
  });

  it("follows the function to a WebGL backend of another name, on the app's canvas", async () => {
    const expected = await onStock(() => readAll(x().sin()));
    for (const kernel of tf.getKernelsForBackend('webgl')) {
      tf.registerKernel({ ...kernel, backendName: 'own' });
    }
    tf.registerBackend('own', () => new tf.MathBackendWebGL(document.createElement('canvas')));
    const report = await warmup(async () => {
      await tf.setBackend('own');
      return readAll(x().sin());
    });
    dropBackend('own');
    expect([report.backend, report.programs.compiled]).toEqual(['own', 2]);
    expectSame(report.value, expected);
  });

  it('warns when the function ran no op', async () => {
    const report = await warmup(() => 42);
    expect([report.value, ...codesOf(report)]).toEqual([42, 'NOTHING_CAPTURED']);
  });

  it('takes the promise of a wrapper whose loader predicts', async () => {
    const model = convNet();
    const { reached, onProgress } = watchPhase('load');
    const report = await warmup(
      reached.then(async () => ({ answers: await infer(model, sample(CONV_INPUT)) })),
      { onProgress },
    );
    expect(report.value.answers.length).toBe(1);
    expect(report.programs.compiled).toBeGreaterThan(2);
  });
});
