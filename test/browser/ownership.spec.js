import { holdFences, inUse, isolateSpecs, onStock } from '../support/backend.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { expectCode, expectSame } from '../support/expect.js';
import { DENSE_INPUT, denseNet, graph, node, placeholder, stack } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { turns } from '../support/wait.js';

const { exportManifest, warmup } = tfWarmup;
const HELD_FRAMES = 3;
const input = () => sample(DENSE_INPUT);
const execute = async (model) =>
  readAll(await (model.executeAsync?.(input()) ?? model.predict(input())));

const MODELS = {
  'a Layers model': denseNet,
  'a graph': () =>
    graph(
      [
        placeholder('x', DENSE_INPUT.shape),
        node('scaled', 'Mul', ['x', 'scale']),
        node('sine', 'Sin', ['scaled']),
        node('y', 'Mul', ['sine', 'x']),
      ],
      { scale: sample(DENSE_INPUT, 2) },
    ),
  'a graph with an async node': () =>
    graph(
      [
        placeholder('x', DENSE_INPUT.shape),
        node('sine', 'Sin', ['x']),
        node('positive', 'Greater', ['sine', 'zero']),
        node('places', 'Where', ['positive']),
        node('y', 'GatherNd', ['sine', 'places']),
      ],
      { zero: tf.scalar(0) },
    ),
};

describe("the app's scopes", () => {
  isolateSpecs();

  beforeEach(() => spyOn(console, 'warn'));

  for (const [name, build] of Object.entries(MODELS)) {
    it(`open and close in a loop while ${name} warms`, async () => {
      const expected = await onStock(async () => execute(await build()));
      const model = await build();
      const x = input();
      // The shapes after an async node depend on the values, so that graph needs a real sample.
      const inputs = name.includes('async') ? input() : undefined;
      const before = inUse().slice(0, 2);
      let isWarming = true;
      // A read may wait behind the whole warm-up, so the first frames, with the GPU held, read nothing.
      const release = holdFences();
      let frames = 0;
      const loop = async () => {
        for (; isWarming; frames++) {
          if (frames === HELD_FRAMES) release();
          tf.engine().startScope();
          const y = x.abs();
          await Promise.all([frames >= HELD_FRAMES && y.data(), turns()]);
          tf.engine().endScope();
        }
      };
      const warming = warmup(model, { inputs }).finally(() => (isWarming = false));
      const looping = loop();
      await warming.finally(() => looping);
      expect(frames).toBeGreaterThan(HELD_FRAMES);
      expect(inUse().slice(0, 2)).toEqual(before);
      const first = await countPrograms(() => execute(model));
      expectSame(first.value, expected);
      expect(first.programs).toBe(0);
    });
  }
});

describe("the app's samples", () => {
  isolateSpecs();

  const CALLS = {
    'are disposed straight after the call': (target) => {
      const inputs = input();
      const warming = warmup(target, { inputs });
      inputs.dispose();
      return warming;
    },
    'go with the tidy that the call is in': (target) => {
      let warming;
      tf.tidy(() => void (warming = warmup(target, { inputs: [input()] })));
      return warming;
    },
  };
  const TARGETS = { model: (model) => model, promise: (model) => turns(2).then(() => model) };

  for (const [name, call] of Object.entries(CALLS)) {
    it(name, async () => {
      const expected = await onStock(() => execute(denseNet()));
      for (const [kind, targetOf] of Object.entries(TARGETS)) {
        const model = denseNet();
        const before = inUse().slice(0, 2);
        await call(targetOf(model));
        expect(inUse().slice(0, 2)).withContext(kind).toEqual(before);
        const first = await countPrograms(() => execute(model));
        expectSame(first.value, expected);
        expect(first.programs).withContext(kind).toBe(0);
      }
    });
  }
});

describe("the app's model", () => {
  isolateSpecs();

  it('keeps what a subclass of Dense works out in its first call', async () => {
    class Doubled extends tf.layers.dense({ units: 1 }).constructor {
      call(inputs) {
        this.doubled ??= tf.keep(this.kernel.read().mul(2));
        return [inputs].flat()[0].matMul(this.doubled);
      }
    }
    const build = () => stack(new Doubled({ inputShape: [200], units: 20 }));
    const expected = await onStock(() => execute(build()));
    const model = build();
    await warmup(model);
    expectSame(await execute(model), expected);
  });

  it('takes any shape that its placeholder does, with the signature as the default', async () => {
    const dim = [1, 16, 16, 3].map((size) => ({ size }));
    const build = () =>
      tf.loadGraphModel({
        load: async () => ({
          modelTopology: {
            node: [placeholder('x', [1, -1, -1, 3]), node('y', 'Sin', ['x'])],
            versions: {},
          },
          signature: {
            inputs: { x: { name: 'x:0', dtype: 'DT_FLOAT', tensorShape: { dim } } },
            outputs: { y: { name: 'y:0' } },
          },
          weightSpecs: [],
          weightData: new ArrayBuffer(0),
        }),
      });
    const shape = [1, 12, 20, 3];
    const expected = await onStock(async () => infer(await build(), sample({ shape })));
    const model = await build();
    const shapesOf = async (options) => (await warmup(model, options)).ops[0].inputShapes;
    expect(await shapesOf({ shapes: [shape] })).toEqual([shape]);
    expectSame(await infer(model, sample({ shape })), expected);
    expect(await shapesOf({})).toEqual([[1, 16, 16, 3]]);
    await expectCode(shapesOf({ shapes: [[1, 12, 20, 4]] }), 'SHAPE_MISMATCH');
  });
});

describe("a function's record", () => {
  isolateSpecs();

  const apply = (op) => readAll(tf.tidy(() => tf[op](input())));

  for (const [from, to] of [
    ['webgl', 'cpu'],
    ['cpu', 'webgl'],
  ]) {
    it(`is of the last backend, where it goes from ${from} to ${to}`, async () => {
      await tf.setBackend(from);
      const switching = async () => {
        await apply('sin');
        await tf.setBackend(to);
        await apply('cos');
      };
      const report = await warmup(switching, { key: 'switching' });
      const { environment, programs } = await exportManifest('switching');
      expect([report.backend, environment.backend]).toEqual([to, to]);

      await warmup(() => apply('cos'), { key: 'staying' });
      const staying = await exportManifest('staying');
      expect(environment).toEqual(staying.environment);
      expect(programs).toEqual(staying.programs);
      expect(programs.length > 0).toBe(to === 'webgl');
    });
  }

  it('is its own, and is found again, where it is bound and has no key', async () => {
    const warmBound = (op) => warmup(apply.bind(null, op));
    const [sin, cos, again] = [
      await warmBound('sin'),
      await warmBound('cos'),
      await warmBound('sin'),
    ];
    expect(cos.key).not.toBe(sin.key);
    expect([cos.cache, again.cache, again.key]).toEqual(['miss', 'hit', sin.key]);
    expect((await exportManifest(cos.key)).ops.map(({ kernel }) => kernel)).not.toContain('Sin');
  });
});
