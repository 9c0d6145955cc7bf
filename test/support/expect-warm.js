import { freshBackend, inUse, onStock } from './backend.js';
import { infer, sample } from './corpus.js';
import { differs, expectSame } from './expect.js';
import { stockResult } from './references.js';
import { countPrograms } from './spy.js';

/**
 * Warms a model, and checks that its first inference links nothing and gives stock's bits. Browsers
 * share stock's result for a model that has a `name`.
 */
export async function expectWarm(build, inputs, options, { flags, name } = {}) {
  async function inferWith(model) {
    const answers = await infer(model, Array.isArray(inputs) ? inputs.map(sample) : sample(inputs));
    return { answers, textures: inUse()[2], bytes: tf.memory().numBytesInGPUAllocated };
  }
  if (flags) await freshBackend(flags);
  const model = await build();
  const [tensors, data] = inUse();
  const report = await tfWarmup.warmup(model, options);
  expect(inUse().slice(0, 2)).toEqual([tensors, data]);
  const { value: ours, programs } = await countPrograms(() => inferWith(model));

  const runStock = () => onStock(async () => inferWith(await build()), flags);
  const agrees = ({ answers }) => !differs(ours.answers, answers);
  const stock = await (name ? stockResult(name, runStock, agrees) : runStock());
  expect(programs).toBe(0);
  expectSame(ours.answers, stock.answers);
  expect(ours.textures).toBe(stock.textures);
  expect(report.warnings).toEqual([]);
  return { report, ours, stock };
}
