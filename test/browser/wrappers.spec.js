import { expectSame } from '../support/expect.js';
import { inFrame, WARMUP } from '../support/frame.js';

describe('a real app', () => {
  const slow = __karma__.config.slow ? ['handtrack'] : [];
  for (const name of ['nsfwjs', 'human', 'face-api', ...slow]) {
    it(`gets the same results from ${name}, with no forced wait`, async () => {
      const run = (method) =>
        inFrame([WARMUP], '/test/bench/wrappers.page.js', 'run', name, method, true);
      const [plain, warmed] = [await run('plain'), await run('warmup')];
      expect(JSON.parse(plain.answer).some(Boolean)).toBeTrue();
      expectSame(JSON.parse(warmed.answer), JSON.parse(plain.answer), 1e-5);
      expect([warmed.warnings, warmed.nextPrograms, warmed.leaked]).toEqual(['', 0, 0]);
      expect(warmed.programs).toBeLessThan(plain.programs);
      if (name !== 'face-api') return;

      // Here, so that stock's slow run serves for the bridge too.
      const bridged = await run('bridge');
      expectSame(JSON.parse(bridged.answer), JSON.parse(plain.answer), 1e-3);
      expectSame(JSON.parse(bridged.nextAnswer), JSON.parse(plain.answer), 1e-5);
      expect(bridged.wasmPercent).toBeGreaterThan(99);
      expect(bridged).toEqual(
        jasmine.objectContaining({ via: 'wasm', warnings: '', nextPrograms: 0, leaked: 0 }),
      );
    });
  }
});
