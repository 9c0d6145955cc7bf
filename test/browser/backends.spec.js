import { expectSame } from '../support/expect.js';
import { inFrame, TF, WARMUP } from '../support/frame.js';

const scenario = (...call) => inFrame([TF, WARMUP], '/test/support/scenarios.js', ...call);

function inWorker(...call) {
  const worker = new Worker('/test/support/worker.js');
  worker.postMessage(call);
  return new Promise((resolve, onerror) =>
    Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror }),
  ).finally(() => worker.terminate());
}

describe('other backends', () => {
  for (const settings of [
    { backend: 'cpu' },
    { backend: 'wasm' },
    { backend: 'wasm', model: 'facemesh' },
  ]) {
    it(`give stock's answers with ${JSON.stringify(settings)}`, async () => {
      const { report, answers, leaked } = await scenario('warmed', settings);
      expectSame(answers, await scenario('stock', settings));
      expect([report.backend, report.warnings, leaked]).toEqual([settings.backend, [], 0]);
      expect(report.ops.length).toBeGreaterThan(3);
    });
  }

  it('say why WASM has one thread', async () => {
    const { report } = await scenario('warmed', { backend: 'wasm' });
    expect(report.wasm).toEqual({ simd: true, threads: 1, reason: 'no-cross-origin-isolation' });
  });
});

describe('a pool of workers', () => {
  if (!new OffscreenCanvas(1, 1).getContext('webgl2') && __karma__.config.browser === 'webkit') {
    it("gives the CPU's answers where a worker has no WebGL, as in WebKitGTK", async () => {
      const settings = { backend: 'cpu' };
      const { answers, report } = await inWorker('warmed', settings, { cache: true, key: 'pool' });
      expectSame(answers, await inWorker('stock', settings));
      expect([report.backend, report.warnings]).toEqual(['cpu', []]);
    });
    return;
  }

  it('warms on OffscreenCanvas, and shares one stored manifest', async () => {
    await tfWarmup.clearCache();
    const options = { cache: true, key: 'pool' };
    const first = await inWorker('warmed', {}, options);
    const others = await Promise.all([1, 2].map(() => inWorker('warmed', {}, options)));
    const expected = await inWorker('stock', {});
    for (const { answers, late, report } of [first, ...others]) {
      expectSame(answers, expected);
      expect([late, report.backend, report.warnings]).toEqual([0, 'webgl', []]);
    }
    expect([first, ...others].map(({ report }) => report.cache)).toEqual(['miss', 'hit', 'hit']);
  });
});
