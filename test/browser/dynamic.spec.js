import { inUse, isolateSpecs, onStock } from '../support/backend.js';
import { readAll, sample } from '../support/corpus.js';
import { codesOf, expectSame } from '../support/expect.js';
import { graph, node, placeholder } from '../support/models.js';
import { countPrograms } from '../support/spy.js';

const { warmup } = tfWarmup;

/** A function of the graph's library, from a counter and a matrix. */
const loopFunction = (name, nodeDef, ret) => ({
  signature: {
    name,
    inputArg: [
      { name: 'i', type: 'DT_FLOAT' },
      { name: 'v', type: 'DT_FLOAT' },
    ],
    outputArg: Object.keys(ret).map((output) => ({ name: output, type: 'DT_FLOAT' })),
  },
  nodeDef,
  ret,
});

const MODELS = {
  'a loop with a body of its own': {
    build: () =>
      graph(
        [
          placeholder('x', [20, 30]),
          node('loop', 'StatelessWhile', ['start', 'x'], {
            cond: { func: { name: 'test' } },
            body: { func: { name: 'body' } },
          }),
          node('y', 'Identity', ['loop:1']),
        ],
        { start: tf.scalar(1), one: tf.scalar(1), end: tf.scalar(4) },
        [
          loopFunction('test', [node('end', 'Const', []), node('less', 'Less', ['i', 'end'])], {
            go: 'less:z:0',
          }),
          loopFunction(
            'body',
            [
              node('one', 'Const', []),
              node('next', 'AddV2', ['i', 'one']),
              node('sine', 'Sin', ['v']),
            ],
            { i2: 'next:z:0', v2: 'sine:y:0' },
          ),
        ],
      ),
    input: () => sample({ shape: [20, 30] }),
    kernel: { kernel: 'Sin', count: 3 },
  },
  'suppression that finds no box': {
    build: () =>
      graph(
        [
          placeholder('x', [200, 4]),
          node('scores', 'Max', ['x', 'axis']),
          node('kept', 'NonMaxSuppressionV3', ['x', 'scores', 'most', 'half', 'high']),
          node('y', 'GatherV2', ['x', 'kept', 'zero']),
        ],
        {
          axis: tf.tensor([1], [1], 'int32'),
          most: tf.scalar(5, 'int32'),
          zero: tf.scalar(0, 'int32'),
          half: tf.scalar(0.5),
          high: tf.scalar(2),
        },
      ),
    input: () => sample({ shape: [200, 4] }),
    kernel: { kernel: 'Max' },
  },
  'TopK on an int32 input of free size': {
    build: () =>
      graph(
        [
          placeholder('x', [1, -1], 'int32'),
          node('float', 'Cast', ['x'], { DstT: { type: 'DT_FLOAT' } }),
          node('sine', 'Sin', ['float']),
          node('top', 'TopKV2', ['sine', 'k']),
          node('y', 'Tanh', ['top']),
        ],
        { k: tf.scalar(150, 'int32') },
      ),
    input: () => sample({ shape: [1, 300], dtype: 'int32' }),
    options: { shapes: [[1, 300]] },
    kernel: { kernel: 'TopK', count: 1 },
  },
  'a bool input': {
    build: () => graph([placeholder('x', [300], 'bool'), node('y', 'LogicalNot', ['x'])]),
    input: () => tf.tensor(Array.from({ length: 300 }, (_, i) => i % 3 === 0)),
    kernel: { kernel: 'LogicalNot' },
  },
  'a string input': {
    build: () =>
      graph([
        placeholder('x', [200], 'string'),
        node('hash', 'StringToHashBucketFast', ['x'], { num_buckets: { i: 97 } }),
        node('y', 'Square', ['hash']),
      ]),
    input: () => tf.tensor(Array.from({ length: 200 }, (_, i) => `word ${i}`)),
    kernel: { kernel: 'StringToHashBucketFast' },
    warnings: ['SAMPLE_NEEDED'],
  },
};

describe('a dynamic graph', () => {
  isolateSpecs();

  for (const [name, { build, input, options, kernel, warnings = [] }] of Object.entries(MODELS)) {
    it(`is warmed with ${name}`, async () => {
      const run = async (model) => readAll(await model.executeAsync(input(), 'y'));
      const logged = spyOn(console, 'warn');
      const expected = await onStock(async () => run(await build()));
      const model = await build();
      const before = inUse().slice(0, 2);
      logged.calls.reset();
      const report = await warmup(model, { outputs: 'y', ...options });
      expect(logged).not.toHaveBeenCalled();
      expect(codesOf(report)).toEqual(warnings);
      expect(report.ops).toContain(jasmine.objectContaining(kernel));
      expect(inUse().slice(0, 2)).toEqual(before);
      const first = await countPrograms(() => run(model));
      expectSame(first.value, expected);
      expect(first.programs).toBe(0);
    });
  }
});
