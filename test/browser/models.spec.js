import { freshBackend, isContextHooked, isolateSpecs, onGl, onStock } from '../support/backend.js';
import { CORPUS, infer, load, readAll, sample } from '../support/corpus.js';
import { expectWarm } from '../support/expect-warm.js';
import { expectSame } from '../support/expect.js';
import {
  CONV_INPUT,
  convNet,
  DENSE_INPUT,
  denseNet,
  graph,
  lambda,
  node,
  placeholder,
  seeded,
  stack,
} from '../support/models.js';
import { countPrograms } from '../support/spy.js';

const { warmup } = tfWarmup;
const PROBE_WIDTH = 7;

describe('warmup of a model', () => {
  isolateSpecs();

  for (const [name, flags] of Object.entries({
    'no recycled textures': { WEBGL_DELETE_TEXTURE_THRESHOLD: 0 },
    'half floats': { WEBGL_FORCE_F16_TEXTURES: true, WEBGL_DELETE_TEXTURE_THRESHOLD: 0 },
    'no packing': { WEBGL_PACK: false },
    'a flush after every op': { WEBGL_FLUSH_THRESHOLD: 0.001 },
  })) {
    for (const genericShaders of [true, false]) {
      it(`works with ${name}, ${genericShaders ? 'our' : "TF.js's"} shaders`, async () => {
        await expectWarm(convNet, CONV_INPUT, { genericShaders }, { flags });
      });
    }
  }

  it('reports each op with its shapes, and counts programs as GL does', async () => {
    const model = denseNet();
    const { value: report, programs } = await countPrograms(() => warmup(model));
    expect(report.ops).toContain({
      kernel: '_FusedMatMul',
      inputShapes: [[1, 1, 150], [1, 150, 7], [7]],
      outputShapes: [[1, 1, 7]],
      count: 1,
    });
    expect(report.programs).toEqual({ total: programs, compiled: programs, reused: 0 });
    expect(report.backend).toBe('webgl');
    expect(JSON.parse(JSON.stringify(report)).timings).toEqual(report.timings);
    expect(performance.getEntriesByName('tfjs-warmup:compile').length).toBeGreaterThan(0);
    expect(isContextHooked()).toBeFalse();
  });

  it('builds no upload shader', async () => {
    const sources = spyOn(WebGL2RenderingContext.prototype, 'shaderSource').and.callThrough();
    await warmup(convNet(), { genericShaders: false });
    expect(sources.calls.allArgs().filter(([, text]) => text.includes('localCoords'))).toEqual([]);
    expect(sources).toHaveBeenCalled();
  });

  it('draws nothing on a second call', async () => {
    const model = convNet();
    const first = await warmup(model);
    const draws = spyOn(WebGL2RenderingContext.prototype, 'drawElements').and.callThrough();
    const second = await warmup(model);
    expect(draws).not.toHaveBeenCalled();
    expect(second.ops).toEqual(first.ops);
    expect(second.programs).toEqual({
      ...first.programs,
      compiled: 0,
      reused: first.programs.total,
    });
  });

  it('warms each batch size, also past the size at which predict splits a batch', async () => {
    const model = denseNet();
    const shapes = [1, 2, 35].map((batch) => [batch, 200]);
    await warmup(model, { shapes, genericShaders: false, shapeUniforms: false });
    for (const shape of shapes) {
      expect((await countPrograms(() => infer(model, sample({ shape })))).programs).toBe(0);
    }
  });

  it('warms an array of models', async () => {
    const models = [convNet(), denseNet()];
    await warmup(models, { priority: 'eager' });
    const { programs } = await countPrograms(async () => {
      await infer(models[0], sample(CONV_INPUT));
      await infer(models[1], sample(DENSE_INPUT));
    });
    expect(programs).toBe(0);
  });

  it('takes shapes by name for several inputs, through a shared and nested model', async () => {
    const build = () => {
      const inputs = ['left', 'right'].map((name) => tf.input({ name, shape: [null, 70] }));
      const inner = tf.sequential({
        layers: [tf.layers.dense({ inputShape: [null, 70], units: 9 })],
      });
      const sides = inputs.map((input) => inner.apply(input));
      return seeded(
        tf.model({ inputs, outputs: [tf.layers.concatenate({ axis: 1 }).apply(sides), sides[0]] }),
      );
    };
    const [left, right] = [
      [1, 3, 70],
      [1, 5, 70],
    ];
    await expectWarm(build, [{ shape: left }, { shape: right }], { shapes: [{ right, left }] });
  });

  it('passes masks on as predict does', async () => {
    const build = () =>
      stack(
        tf.layers.embedding({ inputLength: 3, inputDim: 256, outputDim: 40, maskZero: true }),
        tf.layers.gru({ units: 6, recurrentInitializer: 'zeros' }),
      );
    await expectWarm(build, { shape: [1, 3], dtype: 'int32' }, {});
  });

  it('leaves sample inputs to the caller, and runs only what `outputs` needs', async () => {
    const nodes = [placeholder('x', [-1, -1]), node('a', 'Relu', ['x']), node('b', 'Tanh', ['x'])];
    const model = await graph(nodes);
    const x = sample({ shape: [9, 30] });
    const report = await warmup(model, { inputs: { x }, outputs: ['a'] });
    expect(report.ops.map(({ kernel }) => kernel)).toEqual(['Relu']);
    expectSame(await x.data(), await sample({ shape: [9, 30] }).data());
  });

  it('settles a small weight that one op uses on the CPU and a later op uploads', async () => {
    const nodes = [
      placeholder('x', [40, 6]),
      node('small', 'Neg', ['w']),
      node('a', 'Mul', ['x', 'small']),
      node('y', 'AddV2', ['a', 'w']),
    ];
    const model = await graph(nodes, { w: sample({ shape: [6] }) });
    await warmup(model);
    expect((await countPrograms(() => infer(model, sample({ shape: [40, 6] })))).programs).toBe(0);
  });

  it('draws one texel for a pure model, and every texel for one that reads its own results', async () => {
    const scissor = onGl('scissor');
    const widths = [];
    onGl('drawElements', () => widths.push(scissor.calls.mostRecent().args[2]));
    await warmup(convNet());
    const isWhole = (width) => width > 1 && width !== PROBE_WIDTH;
    expect([widths.filter(isWhole), widths.length > 5]).toEqual([[], true]);

    const nodes = [
      placeholder('x', [300]),
      node('halves', 'AddV2', ['x', 'w']),
      node('sum', 'Sum', ['halves', 'axis']),
      node('k', 'Cast', ['sum'], { DstT: { type: 'DT_INT32' } }),
      node('y', 'TopKV2', ['x', 'k']),
    ];
    const model = await graph(nodes, {
      w: tf.fill([300], 0.5),
      axis: tf.tensor([0], [1], 'int32'),
    });
    const { ops } = await warmup(model);
    expect(ops.find(({ kernel }) => kernel === 'TopK').outputShapes[0]).toEqual([150]);
  });

  it('leaves a weight whole that a kernel reads back during a sketch', async () => {
    const nodes = [
      placeholder('x', [300]),
      node('scaled', 'Mul', ['x', 'w']),
      node('y', 'Bincount', ['bins', 'size', 'scaled']),
      node('z', 'AddV2', ['x', 'bins']),
    ];
    const bins = Int32Array.from({ length: 300 }, (_, i) => i % 7);
    const weights = { w: sample({ shape: [300] }), size: tf.scalar(7, 'int32') };
    const model = await graph(nodes, { ...weights, bins: tf.tensor(bins.slice()) });
    await warmup(model, { outputs: 'z' });
    await warmup(model, { outputs: 'y' });
    expectSame(await model.weights.bins[0].data(), bins);
  });

  it("keeps a stateful LSTM's states, at every yield too", async () => {
    const input = { shape: [1, 2, 70] };
    const lstm = () =>
      tf.layers.lstm({
        batchInputShape: input.shape,
        units: 40,
        stateful: true,
        recurrentInitializer: 'zeros',
      });
    const twice = async (between) => {
      const model = stack(lstm());
      await infer(model, sample(input, 1));
      await between?.(model);
      return infer(model, sample(input, 2));
    };
    const expected = await onStock(twice);
    const actual = await twice(async (model) => {
      const { states_: states } = model.layers[0];
      const tensors = tf.memory().numTensors;
      const seen = new Set();
      await warmup(model, { onProgress: () => seen.add(model.layers[0].states_) });
      expect([...seen]).toEqual([states]);
      expect(tf.memory().numTensors).toBe(tensors);
    });
    expectSame(actual, expected);
  });

  it('leaves a real tensor with a layer that keeps one from its first call', async () => {
    let kept;
    const keeper = lambda((x) => x.add((kept ??= tf.keep(x.add(3).sqrt()))), { inputShape: [200] });
    await warmup(stack(keeper));
    expectSame(await readAll(kept), new Float32Array(200).fill(Math.sqrt(3)), 1e-6);
  });

  it('gives progress that never falls, ends at 1, and lets the page run in between', async () => {
    const events = [];
    const model = await load(CORPUS.facemesh);
    // Each reading of the clock seems to take a while, so that slices end on any machine.
    const { now } = Performance.prototype;
    let [readings, task] = [0, 0];
    spyOn(performance, 'now').and.callFake(() => now.call(performance) + readings++);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => task++;
    const onProgress = (event) => {
      events.push({ ...event, task });
      port2.postMessage(0);
    };
    await warmup(model, { onProgress });
    port1.close();
    const fractions = events.map(({ fraction }) => fraction);
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(fractions.indexOf(1)).toBe(events.length - 1);
    expect(events.every(({ done, total }) => done <= total)).toBeTrue();
    expect(new Set(events.map((event) => event.task)).size).toBeGreaterThan(5);
  });

  it('leaves a model warm that was warm before we came', async () => {
    await freshBackend();
    const model = convNet();
    const expected = await infer(model, sample(CONV_INPUT));
    await warmup(denseNet());
    const again = await countPrograms(() => infer(model, sample(CONV_INPUT)));
    expect(again.programs).toBe(0);
    expectSame(again.value, expected);
  });

  it("still lets the app use TF.js's compile-only mode, tf.time and tf.profile", async () => {
    const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
    await warmup(denseNet());
    const model = convNet();
    tf.env().set('ENGINE_COMPILE_ONLY', true);
    tf.tidy(() => void model.predict(sample(CONV_INPUT)));
    tf.env().set('ENGINE_COMPILE_ONLY', false);
    await tf.backend().checkCompileCompletionAsync();
    tf.backend().getUniformLocations();
    let output;
    await tf.time(() => (output = model.predict(sample(CONV_INPUT))));
    expectSame(await readAll(output), expected);
    expectSame(
      await readAll((await tf.profile(() => model.predict(sample(CONV_INPUT)))).result),
      expected,
    );
  });
});
