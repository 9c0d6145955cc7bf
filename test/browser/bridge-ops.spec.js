// What an app does with its ops, tensors and variables while a bridge is up.
import { isolateSpecs, onStock } from '../support/backend.js';
import { registerBackend } from '../support/backends.js';
import { answerer, footprint, onWasm, read } from '../support/bridge.js';
import { infer, sample } from '../support/corpus.js';
import { differs, expectSame } from '../support/expect.js';
import { customShader, denseNet, stack } from '../support/models.js';

const { bridge } = tfWarmup;
const square = (seed) => sample({ shape: [16, 16] }, seed);
const integers = (seed) => sample({ shape: [16, 16], dtype: 'int32' }, seed);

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

describe('a bridge under the ops of an app', () => {
  isolateSpecs();
  beforeAll(() => registerBackend('wasm'));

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
});
