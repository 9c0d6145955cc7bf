import { dropBackend, freshBackend, isolateSpecs, onGl, onStock } from '../support/backend.js';
import { watchBlocking } from '../support/blocking.js';
import { CORPUS, infer, load, readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, customShader, denseNet } from '../support/models.js';
import { stockResult } from '../support/references.js';
import { countGlCalls, countPrograms } from '../support/spy.js';
import { turns, until } from '../support/wait.js';

const { install, stats, warmup } = tfWarmup;
const app = () => infer(convNet(), sample(CONV_INPUT));
const viaJson = (value) => JSON.parse(JSON.stringify(value));

describe('install', () => {
  isolateSpecs();

  for (const when of ['before', 'after']) {
    it(`${when} the backend starts gives stock's answers from a quarter of its programs`, async () => {
      const spec = CORPUS.facemesh;
      const predict = () => countPrograms(async () => infer(await load(spec), sample(spec)));
      if (when === 'before') {
        const factory = tf.findBackendFactory('webgl');
        dropBackend();
        tf.registerBackend('webgl', factory, 2);
      }
      const links = onGl('linkProgram');
      install();
      expect(!!tf.engine().registry.webgl).toBe(when === 'after');
      await tf.setBackend('webgl');
      const { value } = await predict();
      const linked = links.calls.count();
      expect(stats()).toEqual(jasmine.objectContaining({ shaders: 'own', programs: linked }));
      const stock = await stockResult(
        'facemesh and its programs',
        () => onStock(predict),
        () => true,
      );
      expectSame(value, stock.value, 1e-4);
      expect(4 * linked).toBeLessThan(stock.programs);
    });
  }

  it('builds the common programs at once, and blocks on no miss', async () => {
    const expected = await onStock(app);
    const blocking = watchBlocking();
    const onMiss = jasmine.createSpy();
    install({ onMiss });
    install();
    await until(() => stats().programs === 9);
    expectSame(await app(), expected);
    expect(blocking).toEqual([]);
    expect([stats().misses, stats().programs - 9]).toEqual(Array(2).fill(onMiss.calls.count()));
    expect(onMiss).toHaveBeenCalled();
  });

  it('gives its options to later calls, and hears their warnings', async () => {
    const onWarning = jasmine.createSpy();
    install({ genericShaders: false, onWarning });
    await warmup(() => {});
    expect(stats()).toEqual(
      jasmine.objectContaining({ shaders: 'stock', programs: 0, warnings: ['NOTHING_CAPTURED'] }),
    );
    expect(onWarning).toHaveBeenCalledTimes(1);
    expect(() => install({ key: 'a' })).toThrowError(/no option "key"/);
  });

  it('with observe changes no program, GL call or answer', async () => {
    const texts = onGl('shaderSource');
    const run = async () => {
      texts.calls.reset();
      let answers;
      const calls = await countGlCalls(async () => (answers = await app()));
      return { answers, calls, texts: texts.calls.allArgs().map(([, text]) => text) };
    };
    await freshBackend();
    const expected = await run();
    await freshBackend();
    install({ observe: true });
    expect(stats().firstResultMs).toBeNull();
    const start = performance.now();
    expect(await run()).toEqual(expected);
    const figures = stats();
    const programs = Object.keys(tf.backend().binaryCache).length;
    expect(figures).toEqual({
      version: jasmine.any(String),
      tfjs: tf.version_core,
      backend: 'webgl',
      renderer: jasmine.stringMatching(/\w/),
      shaders: 'stock',
      programs,
      misses: programs,
      specialised: null,
      firstResultMs: jasmine.any(Number),
      longestFreezeMs: jasmine.any(Number),
      warnings: [],
    });
    expect(figures.firstResultMs).toBeLessThanOrEqual(performance.now() - start);
    expect(viaJson(figures)).toEqual(figures);
  });

  it('counts a freeze that begins at an op', async () => {
    install({ observe: true });
    const { now } = performance;
    const x = customShader(tf.ones([3]), 'void main() { setOutput(1.); }');
    const reading = readAll(x.neg());
    spyOn(performance, 'now').and.callFake(() => now.call(performance) + 60_000);
    await reading;
    await turns(10);
    expect(stats().longestFreezeMs).toBeGreaterThan(59_000);
  });
});

describe('as JSON', () => {
  isolateSpecs();

  it('a report leaves out a model, and keeps any other value', async () => {
    const report = await warmup(Promise.resolve(denseNet()));
    expect(['value' in viaJson(report), viaJson(report).ops]).toEqual([false, report.ops]);
    expect(viaJson(await warmup(() => [1, 'a'])).value).toEqual([1, 'a']);
  });

  it('an error has its code, message, phase and timings', async () => {
    const error = await warmup(new Promise(() => {}), { timeoutMs: 0 }).catch((reason) => reason);
    expect(viaJson(error)).toEqual({
      name: 'WarmupError',
      code: 'TIMEOUT',
      message: error.message,
      phase: 'load',
      timings: jasmine.objectContaining({ totalMs: jasmine.any(Number) }),
    });
  });
});

describe('a message names the true cause', () => {
  isolateSpecs();

  it('where measure is given a function that gives a function', async () => {
    await expectAsync(tfWarmup.measure(() => () => app())).toBeRejectedWithError(
      /must give a GraphModel .* but gave a function/,
    );
  });

  it('where a repeatable function reads after a download', async () => {
    const late = () =>
      turns().then(() =>
        tf.tidy(() =>
          sample({ shape: [200] })
            .sin()
            .dataSync(),
        ),
      );
    const [{ message }] = (await warmup(late, { repeatable: true })).warnings;
    expect(message).toMatch(/waited for something else first/);
    expect(message).not.toContain('repeatable');
  });
});
