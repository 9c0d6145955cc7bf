import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { warmup } from 'tfjs-warmup';
import { convNet, denseNet, graph, node, placeholder } from '../support/models.js';

globalThis.tf = tf;
tf.enableProdMode();
await tf.setBackend('cpu');

const expectCode = (promise, code, message) =>
  assert.rejects(promise, { name: 'WarmupError', code, message });

const disposed = (model) => (model.dispose(), model);
const twoInputs = () =>
  graph([placeholder('a', [1, 4]), placeholder('b', [1, -1]), node('y', 'Mul', ['a', 'b'])]);
const withWeight = () =>
  graph([placeholder('x', [2]), node('y', 'Mul', ['x', 'w'])], { w: tf.ones([2]) });

const CASES = [
  ['nothing', () => undefined, {}, 'INVALID_TARGET', /got undefined/],
  ['a URL', () => 'model.json', {}, 'INVALID_TARGET', /"model.json"/],
  ['an empty array', () => [], {}, 'INVALID_TARGET', /array/],
  ['an array with a stranger', () => [denseNet(), {}], {}, 'INVALID_TARGET', /array/],
  [
    'a graph that is not loaded',
    () => new tf.GraphModel('/none'),
    {},
    'INVALID_TARGET',
    /not loaded/,
  ],
  ['a disposed LayersModel', () => disposed(denseNet()), {}, 'MODEL_DISPOSED', /Load it again/],
  [
    'a disposed GraphModel',
    async () => disposed(await withWeight()),
    {},
    'MODEL_DISPOSED',
    /disposed/,
  ],
  [
    'a free dimension',
    () => convNet([null, null, 3]),
    {},
    'SHAPE_REQUIRED',
    /conv2d.*\[\?,\?,\?,3\].*shapes/,
  ],
  [
    'a free dimension in one of two inputs',
    twoInputs,
    { shapes: [{ a: [1, 4] }] },
    'SHAPE_REQUIRED',
    /"b"/,
  ],
  ['a wrong rank', denseNet, { shapes: [[200]] }, 'SHAPE_MISMATCH', /dense.*rank 2.*\[200\]/],
  [
    'a wrong size',
    denseNet,
    {
      shapes: [
        [1, 200],
        [1, 9],
      ],
    },
    'SHAPE_MISMATCH',
    /\[1,9\]/,
  ],
  ['one shape for two inputs', twoInputs, { shapes: [[1, 4]] }, 'SHAPE_MISMATCH', /"a", "b".*map/],
  ['an unknown input', twoInputs, { shapes: [{ c: [1] }] }, 'UNKNOWN_INPUT', /"c".*"a", "b"/],
  ['an unknown output', denseNet, { outputs: 'logits' }, 'UNKNOWN_OUTPUT', /"logits"/],
  ['a bare shape', denseNet, { shapes: [1, 200] }, 'INVALID_OPTION', /\[\[1, 224/],
  ['a fractional size', denseNet, { shapes: [[1.5, 200]] }, 'INVALID_OPTION', /shapes/],
  ['a huge shape', denseNet, { shapes: [[1e7, 200]] }, 'INVALID_OPTION', /limit/],
  [
    'an unknown priority',
    denseNet,
    { priority: 'now' },
    'INVALID_OPTION',
    /"idle" or "eager".*"now"/,
  ],
  ['a negative timeout', denseNet, { timeoutMs: -1 }, 'INVALID_OPTION', /timeoutMs/],
  ['a misspelt option', denseNet, { shape: [] }, 'INVALID_OPTION', /"shape".*shapes/],
  ['null for options', denseNet, null, 'INVALID_OPTION', /object/],
  ['shapes for a function', () => () => 1, { shapes: [[1]] }, 'INVALID_OPTION', /function/],
  ['an aborted signal', denseNet, { signal: AbortSignal.abort() }, 'ABORTED', /aborted/],
];

for (const [name, make, options, code, message] of CASES) {
  test(`it rejects ${name}, and leaves TF.js as it was`, async () => {
    const target = await make();
    const state = () => [
      tf.memory().numTensors,
      tf.backend().numDataIds(),
      { ...tf.env().flags },
      Object.keys(tf.backend()),
      Object.keys(tf.engine()),
    ];
    const before = state();
    await expectCode(warmup(target, options), code, message);
    assert.deepEqual(state(), before);
  });
}

test('it rejects a promise of something else, and passes on the failure of a promise', async () => {
  await expectCode(warmup(Promise.resolve(42)), 'INVALID_TARGET', /42/);
  const failure = new Error('404');
  await assert.rejects(warmup(Promise.reject(failure)), (error) => error === failure);
});
