import { registerBackend, useBackend } from '../support/backends.js';
import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { graph, node, placeholder } from '../support/models.js';
import { median, settle, time } from './stopwatch.js';

const BLOCK_INPUT = { shape: [1, 56, 56, 32] };
const text = (value) => ({ s: btoa(value) });
const CONV = {
  strides: { list: { i: [1, 1, 1, 1] } },
  dilations: { list: { i: [1, 1, 1, 1] } },
  padding: text('SAME'),
  data_format: text('NHWC'),
};
const FUSED = { ...CONV, num_args: { i: 1 }, fused_ops: { list: { s: [btoa('BiasAdd')] } } };

const STEPS = {
  depthwise: ['DepthwiseConv2dNative', CONV, [3, 3, 32, 1]],
  pointwise: ['Conv2D', CONV, [1, 1, 32, 32]],
  conv: ['Conv2D', CONV, [3, 3, 32, 32]],
  bias: ['BiasAdd', {}, [32]],
  fused: ['_FusedConv2D', FUSED, [3, 3, 32, 32], [32]],
};

/** A graph from a name such as `conv+bias`. */
function block(name) {
  const weights = {};
  const nodes = name.split('+').map((step, index) => {
    const [op, attr, ...shapes] = STEPS[step];
    const names = shapes.map(
      (shape, i) => ((weights[`w${index}${i}`] = sample({ shape })), `w${index}${i}`),
    );
    return node(`n${index + 1}`, op, [`n${index}`, ...names], attr);
  });
  return graph([placeholder('n0', BLOCK_INPUT.shape), ...nodes], weights);
}

const specOf = (name) => CORPUS[name] ?? BLOCK_INPUT;
const modelOf = (name) => (CORPUS[name] ? load(CORPUS[name]) : block(name));

/** The first inference, after a warm-up if there are options for one, and then steady ones. */
export async function run(name, backend, options, flags = {}) {
  for (const [flag, value] of Object.entries(flags)) tf.env().set(flag, value);
  await useBackend(backend);
  const [model, spec] = [await modelOf(name), specOf(name)];
  const once = async () => {
    const input = sample(spec);
    return (await time(() => infer(model, input))).ms;
  };
  await settle();
  const warming = await time(
    () => options && tfWarmup.warmup(model, { shapes: [spec.shape], ...options }),
  );
  const firstMs = await once();
  const steady = [];
  while (options && steady.length < 7 && steady.reduce((a, b) => a + b, 0) < 1500) {
    steady.push(await once());
  }
  return { firstMs, firstResultMs: warming.ms + firstMs, steadyMs: median(steady) };
}

export async function measureTwice(name) {
  await settle();
  const once = async () =>
    (await tfWarmup.measure(() => modelOf(name), { shapes: [specOf(name).shape] })).cold.firstMs;
  return [await once(), await once()];
}

export async function tune(name, goal) {
  await registerBackend('wasm');
  await settle();
  return tfWarmup.tune(() => modelOf(name), { shapes: [specOf(name).shape], goal });
}
