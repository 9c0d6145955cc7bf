import { isolateSpecs } from '../support/backend.js';
import { CORPUS, load } from '../support/corpus.js';
import { expectWarm } from '../support/expect-warm.js';

describe('warmup of a pretrained model', () => {
  isolateSpecs();

  for (const [name, spec] of Object.entries(CORPUS)) {
    it(`gives every bit of stock's answer on ${name}`, async () => {
      const options = { shapes: [spec.shape] };
      const { ours, stock, report } = await expectWarm(() => load(spec), spec, options, { name });
      expect(ours.bytes).toBeLessThan(1.1 * stock.bytes);
      expect(report.programs.compiled).toBeLessThan(50);
    });
  }
});
