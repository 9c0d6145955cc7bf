import { gl, isContextHooked, isolateSpecs, onGl, onStock } from '../support/backend.js';
import { watchBlocking } from '../support/blocking.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, DENSE_INPUT, denseNet, stack } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { skippableClock, until } from '../support/wait.js';

const { warmup } = tfWarmup;

function cameraFrame(model) {
  const pixels = Uint8ClampedArray.from({ length: 4 * 40 * 30 }, (_, index) => (index * 37) % 251);
  const results = tf.tidy(() => {
    const frame = tf.browser.fromPixels(new ImageData(pixels, 40, 30));
    const input = tf.image.resizeBilinear(frame, CONV_INPUT.shape.slice(1, 3)).div(127.5).sub(1);
    const scores = model.predict(input.expandDims()).softmax();
    return [scores, scores.argMax(-1)];
  });
  return readAll(results);
}

function audioBuffer(model) {
  const spectrum = tf.signal.stft(sample({ shape: [176] }), 32, 16).abs();
  return readAll([
    spectrum,
    model.predict(
      spectrum
        .flatten()
        .pad([[0, 30]])
        .expandDims(),
    ),
  ]);
}

async function fitStep(model) {
  model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
  const [x, y] = [sample({ shape: [4, 200] }), sample({ shape: [4, 7] }, 1)];
  await model.fit(x, y, { shuffle: false });
  return readAll(model.getWeights().map((weight) => weight.clone()));
}

describe('after a warm-up', () => {
  isolateSpecs();

  for (const [name, build, use] of [
    ['camera frame', convNet, cameraFrame],
    ['audio buffer', denseNet, audioBuffer],
    ['step of fit', denseNet, fitStep],
  ]) {
    it(`the first ${name} blocks on nothing, and gives stock's answer`, async () => {
      const expected = await onStock(() => use(build()));
      const model = build();
      const onMiss = jasmine.createSpy('onMiss');
      await warmup(model, { onMiss });
      const blocking = watchBlocking();
      expectSame(await use(model), expected, 1e-4);
      expect(blocking).toEqual([]);
      const links = gl().linkProgram.calls.count();
      expect(links).toBeGreaterThan(0);
      expect(onMiss).toHaveBeenCalledTimes(links);
      await until(() => !isContextHooked());
    });
  }

  it('a miss compiles within its op if deferMisses is false', async () => {
    const expected = await onStock(() => cameraFrame(convNet()));
    const model = convNet();
    await warmup(model, { deferMisses: false });
    const blocking = watchBlocking();
    const reading = cameraFrame(model);
    expect(blocking).toContain('LINK_STATUS');
    expectSame(await reading, expected, 1e-4);
  });

  it('a program that many queued ops miss is reported once', async () => {
    const onMiss = jasmine.createSpy('onMiss');
    await warmup(denseNet(), { onMiss });
    const x = sample(DENSE_INPUT);
    const { programs } = await countPrograms(() => readAll([x.erf(), x.erf(), x.erf().erf()]));
    expect(programs).toBeGreaterThan(0);
    expect(onMiss).toHaveBeenCalledTimes(programs);
  });
});

describe('a warm-up', () => {
  isolateSpecs();

  for (const [name, shape, build] of [
    ['weight', [1, 1201], () => stack(tf.layers.dense({ inputShape: [1201], units: 1301 }))],
    [
      'input',
      [1, 541, 961, 3],
      () => stack(tf.layers.maxPooling2d({ inputShape: [541, 961, 3], poolSize: 1, strides: 20 })),
    ],
  ]) {
    it(`sends a large ${name} in pieces, between which the page may run`, async () => {
      const expected = await onStock(() => infer(build(), sample({ shape })));
      const model = build();
      const inputs = sample({ shape });
      // Each piece seems to use up a slice, however fast this machine is.
      const skip = skippableClock();
      let [inTask, most] = [0, 0];
      const pieces = onGl('texSubImage2D', (...args) => {
        skip(10);
        if (!inTask) queueMicrotask(() => (inTask = 0));
        most = Math.max(most, (inTask += args[8].byteLength));
      });
      await warmup(model, { inputs });
      expect(pieces.calls.count()).toBeGreaterThan(5);
      expect(most).toBeLessThan(1.1 * 2 ** 20);
      expectSame(await infer(model, sample({ shape })), expected, 1e-3);
    });
  }

  for (const genericShaders of [true, false]) {
    it(`draws what TF.js's compile-only mode links, with genericShaders ${genericShaders}`, async () => {
      const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
      const model = convNet();
      const [linked, drawn] = [new Set(), new Set()];
      let current;
      onGl('linkProgram', (program) => linked.add(program));
      onGl('useProgram', (program) => (current = program));
      onGl('drawElements', () => drawn.add(current));
      const recipe = async () => {
        tf.env().set('ENGINE_COMPILE_ONLY', true);
        const result = model.predict(tf.zeros(CONV_INPUT.shape));
        await tf.backend().checkCompileCompletionAsync();
        tf.backend().getUniformLocations();
        tf.env().set('ENGINE_COMPILE_ONLY', false);
        result.dispose();
      };
      await warmup(recipe, { genericShaders });
      expect(linked.size).toBeGreaterThan(2);
      expect(drawn).toEqual(linked);

      // A draw that still had something to build would be queued.
      const result = model.predict(sample(CONV_INPUT));
      expect(isContextHooked()).toBeFalse();
      expectSame(await readAll(result), expected, 1e-4);
    });
  }
});
