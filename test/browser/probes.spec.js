// The check of our shaders on the device.
import { changeOutputs, freshBackend, isolateSpecs, onGl, onStock } from '../support/backend.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { codesOf, expectSame } from '../support/expect.js';
import { FAMILY_OPS as OPS } from '../support/family-ops.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { until } from '../support/wait.js';

const { install, stats, warmup } = tfWarmup;
const FLAGS = { WEBGL_CPU_FORWARD: false, TOPK_LAST_DIM_CPU_HANDOFF_SIZE_THRESHOLD: 0 };
const run = (op) => readAll(tf.tidy(op));

const miscompile = (family) =>
  changeOutputs(new RegExp(`// family ${family}\n`), 'outputColor+=1.;');

describe('the check of our shaders', () => {
  isolateSpecs();

  const { browser } = __karma__.config;
  for (const [name, flags] of Object.entries({
    float32: {},
    'half floats': { WEBGL_FORCE_F16_TEXTURES: true },
    ...(browser === 'chromium' && { 'no packing': { WEBGL_PACK: false } }),
  })) {
    it(`passes every family on a sound driver, with ${name}`, async () => {
      await freshBackend({ ...FLAGS, ...flags });
      const texts = onGl('shaderSource');
      const report = await warmup(() => Promise.all(Object.values(OPS).map(run)), { cache: false });
      expect([codesOf(report), stats().shaders]).toEqual([[], 'own']);
      if (name === 'no packing') return;
      const families = texts.calls
        .allArgs()
        .flatMap(([, text]) => /family (\w+)/.exec(text)?.[1] ?? []);
      expect([...new Set(families)].sort()).toEqual(Object.keys(OPS));
    });
  }

  const share = ['chromium', 'firefox', 'webkit', 'swiftshader'].indexOf(browser);
  for (const [index, [family, op]] of Object.entries(OPS).entries()) {
    if (!__karma__.config.seeds && index % 4 !== share) continue;
    it(`finds a wrong ${family}, and the app gets the right values`, async () => {
      const expected = await onStock(() => run(op), FLAGS);
      miscompile(family);
      const onWarning = jasmine.createSpy();
      install({ onWarning, deferMisses: index % 3 > 0 });
      expectSame(index % 2 ? await run(op) : [tf.tidy(() => op().dataSync())], expected);
      expectSame(await run(op), expected);
      const { shaders, renderer, warnings } = stats();
      const blocked = index % 2 === 0 && index % 3 > 0 ? ['SYNC_READ'] : [];
      expect([shaders, warnings]).toEqual(['mismatch', [...blocked, 'SHADER_MISMATCH']]);
      const [{ message }] = onWarning.calls.argsFor(blocked.length);
      expect([family, renderer].map((part) => message.includes(part))).toEqual([true, true]);
    });
  }

  it("warms a model with TF.js's shaders after a mismatch, which the next visit remembers", async () => {
    const answers = (model = convNet()) => infer(model, sample(CONV_INPUT));
    const expected = await onStock(answers);
    const texts = miscompile('depthwise');
    const model = convNet();
    expect(codesOf(await warmup(model))).toEqual(['SHADER_MISMATCH']);
    const first = await countPrograms(() => answers(model));
    expectSame(first.value, expected);
    expect(first.programs).toBe(0);

    await freshBackend();
    // This time no probe could fail, so only the store can tell.
    texts.and.callThrough();
    tfWarmup.install();
    await until(() => tfWarmup.stats().shaders === 'mismatch');
    expectSame(await answers(), expected);
  });

  it('links nothing, and on a return visit draws nothing', async () => {
    const reads = onGl('readPixels');
    const visits = [];
    while (visits.length < 2) {
      await freshBackend();
      // No draw waits for the stored verdicts. A later read of the store ends after they have come.
      await warmup(() => {});
      await tfWarmup.exportManifest('again');
      reads.calls.reset();
      const { value, programs } = await countPrograms(() => warmup(convNet(), { key: 'again' }));
      visits.push([programs - value.programs.total, reads.calls.any()]);
    }
    expect(visits).toEqual([
      [0, true],
      [0, false],
    ]);
  });
});
