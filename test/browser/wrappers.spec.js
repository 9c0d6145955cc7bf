import { differs, expectSame } from '../support/expect.js';
import { inFrame, WARMUP } from '../support/frame.js';
import { stockResult } from '../support/references.js';

describe('a real app', () => {
  for (const name of ['nsfwjs', 'human', 'handtrack', 'face-api']) {
    it(`gets the same results from ${name}, with no forced wait`, async () => {
      const run = (method) =>
        inFrame([WARMUP], '/test/bench/wrappers.page.js', 'run', name, method, true);
      const warmed = await run('warmup');
      const agrees = ({ answer }) => !differs(JSON.parse(warmed.answer), JSON.parse(answer), 1e-5);
      const plain = await stockResult(name, () => run('plain'), agrees);
      expect(JSON.parse(plain.answer).some(Boolean)).toBeTrue();
      expectSame(JSON.parse(warmed.answer), JSON.parse(plain.answer), 1e-5);
      expect([warmed.warnings, warmed.nextPrograms, warmed.leaked]).toEqual(['', 0, 0]);
      expect(warmed.programs).toBeLessThan(plain.programs);
      if (name !== 'face-api') return;

      // Here, so that stock's slow run serves for the bridge too.
      const bridged = await run('bridge');
      expectSame(JSON.parse(bridged.answer), JSON.parse(plain.answer), 1e-3);
      expectSame(JSON.parse(bridged.nextAnswer), JSON.parse(plain.answer), 1e-5);
      expect(bridged).toEqual(
        jasmine.objectContaining({ via: 'wasm', warnings: '', nextPrograms: 0, leaked: 0 }),
      );
    });
  }
});
