import { inUse, isolateSpecs, onStock } from '../support/backend.js';
import { infer, sample } from '../support/corpus.js';
import { codesOf, expectSame } from '../support/expect.js';
import { lambda, seeded, stack } from '../support/models.js';
import { countPrograms } from '../support/spy.js';

const { warmup } = tfWarmup;
const { layers } = tf;
const cheap = { units: 4, recurrentInitializer: 'zeros' };
const whole = { ...cheap, returnSequences: true };

function withStates(length) {
  const input = tf.input({ shape: [length, 3] });
  const [, state] = layers.gru({ ...cheap, returnState: true }).apply(input);
  const outputs = layers.gru({ ...whole, returnState: true }).apply([input, state]);
  return seeded(tf.model({ inputs: input, outputs }));
}

/** The lengths leave last groups of several sizes: 4, 1, 16, 7 and 2. */
const CASES = {
  'an LSTM': [100, (length) => stack(layers.lstm({ ...whole, inputShape: [length, 3] }))],
  'a masked, bidirectional RNN': [
    81,
    (length) =>
      stack(
        layers.masking({ inputShape: [length, 3] }),
        layers.bidirectional({ layer: layers.simpleRNN(whole), mergeMode: 'concat' }),
        layers.simpleRNN(cheap),
      ),
  ],
  'a time-distributed layer': [
    512,
    (length) =>
      stack(layers.timeDistributed({ inputShape: [length, 3], layer: layers.dense({ units: 4 }) })),
  ],
  'a stateful RNN': [
    103,
    (length) =>
      stack(layers.simpleRNN({ ...whole, stateful: true, batchInputShape: [1, length, 3] })),
  ],
  'GRUs that give and take states': [66, withStates],
};

/** Gives the most kernels that `work` ran with no break between them. */
async function longestBurst(work) {
  const engine = tf.engine();
  const { runKernelFunc } = engine;
  let [burst, longest] = [0, 0];
  engine.runKernelFunc = (call) => {
    if (!burst++) queueMicrotask(() => (burst = 0));
    longest = Math.max(longest, burst);
    return runKernelFunc.call(engine, call);
  };
  await work();
  return longest;
}

describe('a long sequence', () => {
  isolateSpecs();
  afterEach(() => delete tf.engine().runKernelFunc);

  for (const [name, [length, build]] of Object.entries(CASES)) {
    it(`warms ${name} in short steps, and leaves nothing to link`, async () => {
      const run = (model) => infer(model, sample({ shape: [1, length, 3] }));
      const expected = await onStock(() => run(build(length)));
      const model = build(length);
      const [tensors] = inUse();
      const complaints = spyOn(console, 'warn');
      let report;
      const burst = await longestBurst(async () => (report = await warmup(model)));
      expect(burst).toBeLessThan(1000);
      expect([report.warnings, inUse()[0], complaints.calls.allArgs()]).toEqual([[], tensors, []]);
      const first = await countPrograms(() => run(model));
      expectSame(first.value, expected, 1e-4);
      expect(first.programs).toBe(0);
    });
  }

  it('gives no advice for functions when a step of a model forces the queue', async () => {
    const forcing = (x) => {
      const y = x.sin();
      tf.backend().gpgpu.gl.finish();
      return y;
    };
    const report = await warmup(stack(lambda(forcing, { inputShape: [200] })));
    expect(codesOf(report)).toEqual(['SYNC_READ']);
    expect(report.warnings[0].message).toContain('of the model');
    expect(report.warnings[0].message).not.toContain('repeatable');
  });
});
