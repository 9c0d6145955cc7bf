// Seeded stories of ops, reads, disposals and updates, in the middle of which a bridge starts and ends.
import { freshBackend, onCpu } from '../support/backend.js';
import { registerBackend } from '../support/backends.js';
import { answerer, footprint } from '../support/bridge.js';
import { random, sample } from '../support/corpus.js';
import { differs } from '../support/expect.js';
import { stack } from '../support/models.js';
import { turns, until } from '../support/wait.js';

const SEEDS = __karma__.config.seeds ?? 6;
const STEPS = 90;
const SHAPE = [16, 16];

/** Each gives a tensor of the same shape, with values that stay small. */
const OPS = [
  (a, b) => a.add(b).mul(0.5),
  (a, b) => a.matMul(b).mul(1 / 16),
  (a) => a.clone(),
  (a) => a.flatten().reshape(SHAPE),
  (a) => a.transpose(),
  (a, b) => tf.concat([a.slice(8), b.slice(0, 8)]),
  (a) => a.mul(tf.range(0, 256, 1, 'int32').neg().reshape(SHAPE).cast('float32')).div(256),
  (a, b) => tf.imag(tf.complex(a, b)),
  (a, _, model) => model.predict(a),
];

const build = () => stack(tf.layers.dense({ inputShape: [16], units: 16, activation: 'tanh' }));

/** Plays a story, and gives all that it read. `before(step)` is awaited ahead of each step. */
async function play(seed, model, before) {
  const next = random(seed);
  const below = (count) => Math.floor(next() * count);
  const pick = (list) => list[below(list.length)];
  const tensors = [sample({ shape: SHAPE }, seed)];
  const variables = [];
  const any = () => pick([...tensors, ...variables]);
  const reads = [];
  const op = () => tensors.push(tf.tidy(() => pick(OPS)(any(), any(), model)));
  const actions = [
    op,
    op,
    op,
    () => tensors.push(sample({ shape: SHAPE }, below(100))),
    () => reads.push(any().dataSync().slice()),
    () => reads.push(any().data()),
    () => tensors.length > 1 && tensors.splice(below(tensors.length), 1)[0].dispose(),
    () => variables.push(tf.variable(pick(tensors))),
    () => variables.length && pick(variables).assign(pick(tensors)),
    () => variables.pop()?.dispose(),
    () => tf.tidy(() => model.setWeights([any().mul(0.2), any().mean(0)])),
  ];
  for (let step = 0; step < STEPS; step++) {
    await before?.(step);
    pick(actions)();
  }
  reads.push(...[...tensors, ...variables].map((x) => x.data()));
  const values = await Promise.all(reads);
  tf.dispose([tensors, variables]);
  return values;
}

describe('a bridge among the actions of an app', () => {
  beforeAll(async () => {
    await registerBackend('wasm');
    await freshBackend();
  });

  for (let seed = 0; seed < SEEDS; seed++) {
    it(`gives no wrong answer and leaks nothing, with seed ${seed}`, async () => {
      const expected = await onCpu(async () => {
        const model = build();
        return play(seed, model).finally(() => model.dispose());
      });

      const next = random(seed + 1000);
      const [startAt, endAt] = [0, 50].map((least) => least + Math.floor(next() * 30));
      const abortAt = seed % 2 ? startAt + 1 + Math.floor(next() * 20) : undefined;
      const controller = new AbortController();
      const before = footprint();
      const [model, cold] = [build(), build()];
      const answerers = new Set();
      let ending;
      const actual = await play(seed, model, async (step) => {
        if (step === startAt) {
          const options = { signal: controller.signal, cache: false, shapes: [SHAPE] };
          // The first is cold, whatever the story has done with the second.
          const { warmed } = await tfWarmup.bridge([cold, model], options);
          ending = warmed.then(
            () => 'warmed',
            ({ code }) => code,
          );
        } else if (next() < 0.5) await turns(1 + Math.floor(next() * 3));
        if (step === abortAt) controller.abort();
        if (step === endAt) await ending;
        answerers.add(answerer());
      });

      expect(differs(actual, expected, 1e-3)).toBeUndefined();
      expect(abortAt ? ['ABORTED', 'warmed'] : ['warmed']).toContain(await ending);
      expect([...answerers].sort()).toEqual(['wasm', 'webgl']);
      model.dispose();
      cold.dispose();
      await until(() => `${footprint()}` === `${before}`);
    });
  }
});
