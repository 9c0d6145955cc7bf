import { inUse, isolateSpecs, onGl, onStock } from '../support/backend.js';
import { answerer, footprint } from '../support/bridge.js';
import { registerBackend } from '../support/backends.js';
import { CORPUS, infer, load, readAll, sample } from '../support/corpus.js';
import { differs, expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, customShader, denseNet, stack } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { turns, until } from '../support/wait.js';

const { bridge } = tfWarmup;
const onWasm = () => tf.engine().registry.wasm.numDataIds();

const square = (seed) => sample({ shape: [16, 16] }, seed);
const integers = (seed) => sample({ shape: [16, 16], dtype: 'int32' }, seed);
const read = (work) => tf.tidy(() => [work()].flat().map((x) => x.dataSync()));

/** Calls `work` before a bridge, while WASM answers, and after the hand-over. */
async function across(work, target = denseNet()) {
  const before = await work();
  const { via, warmed } = await bridge(target);
  expect([via, answerer()]).toEqual(['wasm', 'wasm']);
  const during = await work();
  await warmed;
  expect(answerer()).toBe('webgl');
  return [before, during, await work()].flat();
}

const thrice = async (work) => [await work(), await work(), await work()].flat();

/** Holds back the start of the WASM backend, until `release` is called. */
function slowWasm() {
  const { registry, registryFactory } = tf.engine();
  const { promise, resolve } = Promise.withResolvers();
  const started = registry.wasm ?? registryFactory.wasm.factory();
  delete registry.wasm;
  const factory = spyOn(registryFactory.wasm, 'factory').and.returnValue(promise);
  return { factory, release: () => resolve(started) };
}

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

  it('starts WASM during the download, while the ops of the app go on working', async () => {
    const { factory, release } = slowWasm();
    const download = Promise.withResolvers();
    const bridging = bridge(download.promise);
    expect(factory).toHaveBeenCalledTimes(1);
    for (let turn = 0; turn < 3; turn++) {
      expectSame(await readAll(tf.neg([turn + 1])), [[-turn - 1]]);
      expect([answerer(), tf.getBackend()]).toEqual(['webgl', 'webgl']);
      await turns();
    }
    release();
    await until(() => answerer() === 'wasm');

    const model = convNet();
    download.resolve(model);
    const { value, via, warmed } = await bridging;
    expect([value === model, via]).toEqual([true, 'wasm']);
    const early = await infer(model, sample(CONV_INPUT));
    expect((await warmed).value).toBe(model);
    const late = await countPrograms(() => infer(model, sample(CONV_INPUT)));
    expectSame(early, late.value, 1e-4);
    expect([late.programs, onWasm()]).toEqual([0, 0]);
    model.dispose();
  });

  const AWKWARD = {
    'kernels that WASM lacks': () => [
      tf.unique(integers(1).flatten()).values,
      tf.maxPool(square(3).reshape([4, 4, 16]), 1, 2, 'valid'),
      tf.avgPool(square(4).reshape([4, 4, 16]), 1, 2, 'valid'),
      tf.sparseToDense([1, 3], [5, 6], [200]),
      tf.conv2d(square(1).reshape([1, 4, 8, 8]), square(2).reshape([2, 2, 4, 16]), 1, 0, 'NCHW'),
    ],
    int32: () => {
      const [a, b] = [integers(1), integers(2).add(tf.scalar(1, 'int32'))];
      const unary = ['abs', 'neg', 'square', 'sum', 'max', 'mean', 'relu', 'cumsum', 'reverse'];
      const binary = ['add', 'mul', 'mod', 'floorDiv', 'squaredDifference', 'maximum', 'less'];
      return [...unary.map((op) => tf[op](a)), ...binary.map((op) => tf[op](a, b))];
    },
    bool: () => {
      const [a, b] = [square(1).greater(0), square(2).relu().cast('bool')];
      const moved = [a.transpose(), a.tile([2, 1]), a.gather([3, 1]), tf.concat([a, b])];
      return [...moved, a.logicalXor(b), a.equal(b), a.sum(), a.any(0), a.cast('float32')];
    },
    complex: () => {
      const z = tf.complex(square(1), square(2));
      return [tf.real(z.mul(z)), tf.abs(z), tf.spectral.rfft(square(3)), tf.zerosLike(z)];
    },
    "the app's own WebGL kernel": () =>
      tf
        .engine()
        .runKernel('Twice', { x: square(1).exp() })
        .add(1),
  };

  let stockAnswers;

  for (const hasCpu of [true, false]) {
    it(`falls back where WASM cannot answer, ${hasCpu ? 'with' : 'without'} the CPU backend`, async () => {
      const code = 'void main() { setOutput(2. * getAAtOutCoords()); }';
      const kernelFunc = ({ inputs: { x }, backend }) =>
        backend.runWebGLProgram(
          { variableNames: ['A'], outputShape: x.shape, userCode: code },
          [x],
          'float32',
        );
      tf.registerKernel({ kernelName: 'Twice', backendName: 'webgl', kernelFunc });
      const cpu = tf.findBackendFactory('cpu');
      if (!hasCpu) tf.removeBackend('cpu');
      try {
        const runAll = () => Object.values(AWKWARD).map(read);
        const model = denseNet();
        const before = footprint();
        const { via, warmed } = await bridge(model);
        const actual = runAll();
        await warmed;
        expect([via, footprint()]).toEqual(['wasm', before]);
        stockAnswers ??= await onStock(runAll);
        Object.keys(AWKWARD).forEach((name, i) =>
          expect(differs(actual[i], stockAnswers[i], 1e-3))
            .withContext(name)
            .toBeUndefined(),
        );
      } finally {
        tf.unregisterKernel('Twice', 'webgl');
        if (!hasCpu) tf.registerBackend('cpu', cpu, 1);
      }
    });
  }

  it("gives what WASM made to the app's own shader, and to dataToGPU", async () => {
    const code = 'void main() { setOutput(-getAAtOutCoords()); }';
    const work = () =>
      read(() => {
        const { tensorRef, texture } = square(2).abs().dataToGPU();
        expect(texture).toBeInstanceOf(WebGLTexture);
        return [customShader(square(1).abs(), code).add(1), tensorRef];
      });
    expectSame(await across(work), await onStock(() => thrice(work)), 1e-6);
  });

  it('refuses a wrong call in the words of TF.js, and keeps nothing of it', async () => {
    const model = denseNet();
    const before = footprint();
    const work = () => {
      expect(() => tf.engine().runKernel('None', {})).toThrowError(/'webgl'/);
      expect(() => read(() => square(1).slice([1, 1], [16, 2]))).toThrowError(/overflow/);
    };
    await across(work, model);
    expect(footprint()).toEqual(before);
  });

  it('keeps tensors and variables valid, whenever they were made', async () => {
    const story = async (run) => {
      const [tensors, variables] = [[], []];
      const answers = await run(() => {
        tf.tidy(() => {
          const made = square(tensors.length).tanh();
          tensors.push(...[square(9), made, made.reshape([16, 16]).clone()].map(tf.keep));
          variables.push(tf.variable(made.neg()));
          for (const variable of variables) variable.assign(variable.add(made));
        });
        tensors.splice(1, 1)[0].dispose();
        return read(() => [...tensors, ...variables, tf.addN([...tensors, ...variables])]);
      });
      tf.dispose([tensors, variables]);
      return answers;
    };
    const expected = await onStock(() => story(thrice));
    const model = denseNet();
    const before = footprint();
    expectSame(await story((work) => across(work, model)), expected, 1e-4);
    expect(footprint()).toEqual(before);
  });

  it('frees both copies of a tensor that is disposed meanwhile', async () => {
    const x = square(1);
    const { warmed } = await bridge(denseNet());
    const [tensors, onGpu, onHelpers] = footprint();
    read(() => x.neg());
    expect(footprint()[2]).toBe(onHelpers + 1);
    x.dispose();
    expect(footprint().slice(0, 3)).toEqual([tensors - 1, onGpu - 1, onHelpers]);
    await warmed;
  });

  it('carries the state of an LSTM across', async () => {
    const build = () =>
      stack(
        tf.layers.lstm({
          units: 12,
          batchInputShape: [1, 2, 16],
          stateful: true,
          recurrentInitializer: 'zeros',
        }),
      );
    const stepOf = (model) => () => infer(model, sample({ shape: [1, 2, 16] }));
    const expected = await onStock(() => thrice(stepOf(build())));
    expect(expected[1]).not.toEqual(expected[0]);
    const model = build();
    expectSame(await across(stepOf(model), [model, denseNet()]), expected, 1e-4);
    expect(onWasm()).toBe(0);
  });

  it('trains meanwhile as stock does', async () => {
    const train = async (run) => {
      const model = denseNet();
      model.compile({ optimizer: tf.train.momentum(0.01, 0.9), loss: 'meanSquaredError' });
      const [x, y] = [sample({ shape: [2, 200] }), sample({ shape: [2, 7] })];
      const losses = await run(model, async () => [[await model.trainOnBatch(x, y)]]);
      return [...losses, ...read(() => model.getWeights())];
    };
    const expected = await onStock(() => train((_, step) => thrice(step)));
    const actual = await train(async (model, step) => {
      const { via, warmed } = await bridge(model);
      expect(via).toBe('wasm');
      const early = [...(await step()), ...(await step())];
      await warmed;
      return [...early, ...(await step())];
    });
    expectSame(actual, expected, 1e-4);
    expect(onWasm()).toBe(0);
  });

  it('hands over under an app that never stops serving, and no frame waits for the GPU', async () => {
    const frame = (model) => read(() => model.predict(sample(CONV_INPUT).mul(0.5)).softmax());
    const expected = await onStock(() => frame(convNet()));
    const model = convNet();
    const { warmed } = await bridge(model);
    const calls = ['linkProgram', 'drawElements', 'readPixels'].map((name) => onGl(name));
    const countCalls = () => calls.map((spy) => spy.calls.count());
    let frames = 0;
    for (; answerer() === 'wasm'; frames++) {
      const before = countCalls();
      expectSame(frame(model), expected, 1e-4);
      expect(countCalls()).toEqual(before);
      await turns();
    }
    expect(frames).toBeGreaterThan(1);
    expect((await warmed).warnings).toEqual([]);
    const late = await countPrograms(() => frame(model));
    expectSame(late.value, expected, 1e-6);
    expect([late.programs, onWasm()]).toEqual([0, 0]);
  });

  it('hands over under an app that keeps meeting new shapes', async () => {
    // With TF.js's own shaders, each shape needs a program.
    const options = { genericShaders: false, shapeUniforms: false };
    const { warmed } = await bridge(denseNet(), options);
    let size = 200;
    const meetShape = () => {
      const [values] = read(() => tf.range(0, ++size).reverse());
      expect([answerer(), values[0]]).toEqual(['wasm', size - 1]);
    };
    // It meets a new shape whenever the GPU begins on the last, so the GPU never catches up.
    onGl('shaderSource', (_, text) => text.includes(`getX(${size} -`) && queueMicrotask(meetShape));
    meetShape();
    expect([(await warmed).warnings, onWasm(), answerer()]).toEqual([[], 0, 'webgl']);
    expect(size).toBeGreaterThan(203);
  });
});
