import { freshBackend, isolateSpecs, onStock } from '../support/backend.js';
import { infer, random, sample } from '../support/corpus.js';
import { codesOf, expectCode, expectSame } from '../support/expect.js';
import { inFrame, WARMUP } from '../support/frame.js';
import { CONV_INPUT, convNet, denseNet } from '../support/models.js';
import { key, recorded, sine } from '../support/records.js';
import { countPrograms } from '../support/spy.js';
import { passTime, until, watchPhase } from '../support/wait.js';

const { warmup, prewarm, exportManifest } = tfWarmup;

describe('replay', () => {
  isolateSpecs();

  for (const genericShaders of [true, false]) {
    it(`leaves nothing for warmup or predict to link, with genericShaders ${genericShaders}`, async () => {
      const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
      const manifest = await recorded({ genericShaders });
      for (const options of [{ key }, { manifest }, {}]) {
        await freshBackend();
        expect((await prewarm(options)).programs.compiled).toBe(manifest.programs.length);
        const model = convNet();
        const later = await countPrograms(async () => {
          if (options.key) await warmup(model, { key, genericShaders });
          return infer(model, sample(CONV_INPUT));
        });
        expect(later.programs).toBe(0);
        expectSame(later.value, expected);
      }
    });
  }

  it('runs while the model downloads', async () => {
    const { programs } = await recorded();
    const links = spyOn(WebGL2RenderingContext.prototype, 'linkProgram').and.callThrough();
    const download = async () => {
      await until(() => links.calls.count() >= programs.length || void passTime(1));
      return convNet();
    };
    const report = await warmup(download(), { key });
    expect([report.cache, links.calls.count()]).toEqual(['hit', programs.length]);
    expect(report.value).toBeInstanceOf(tf.LayersModel);
  });

  it('stops at an abort or a timeout, and the model is then right', async () => {
    const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
    const manifest = await recorded();
    const controller = new AbortController();
    const onProgress = ({ phase, done }) => phase === 'replay' && done && controller.abort();
    const download = new Promise(() => {});
    await expectCode(
      warmup(download, { manifest, onProgress, signal: controller.signal }),
      'ABORTED',
    );
    expectSame(await infer(convNet(), sample(CONV_INPUT)), expected);

    // With every program warm, there would be nothing to time out on.
    await freshBackend();
    await expectCode(prewarm({ manifest, timeoutMs: 0 }), 'TIMEOUT');
    expectSame(await infer(convNet(), sample(CONV_INPUT)), expected);
  });

  it('runs on a page without TF.js', async () => {
    const manifest = await recorded();
    const report = await inFrame([WARMUP], '/test/support/scenarios.js', 'prewarm', { manifest });
    expect([report.programs.compiled, report.warnings]).toEqual([manifest.programs.length, []]);
  });

  it('changes no answer with a foreign, cut, shuffled or tampered manifest', async () => {
    const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
    const good = await recorded();
    const { programs } = good;
    const next = random(1);
    await warmup(denseNet(), { key: 'foreign' });
    for (const manifest of [
      await exportManifest('foreign'),
      { ...good, programs: programs.slice(0, 3) },
      { ...good, programs: programs.toSorted(() => next() - 0.5) },
      {
        ...good,
        programs: programs.map((entry, i) => ({ ...entry, draws: programs.at(i - 1).draws })),
      },
      {
        ...good,
        programs: programs.map((entry) => ({
          ...entry,
          source: entry.source.replace(/(?<=\+ ?)0\.5/, '1.5'),
        })),
      },
      {
        ...good,
        programs: programs.map((entry) => ({ ...entry, source: entry.source.slice(0, -9) })),
      },
    ]) {
      await freshBackend();
      const model = convNet();
      const { reached, onProgress } = watchPhase('load');
      await warmup(
        reached.then(() => model),
        { manifest, onProgress, cache: false },
      );
      expectSame(await infer(model, sample(CONV_INPUT)), expected);
    }
  });

  it('refuses a bad manifest, which warmup only warns of', async () => {
    const manifest = { ...(await recorded()), version: 7 };
    await expectCode(prewarm({ manifest }), 'INVALID_MANIFEST', /version is 7/);
    await expectCode(prewarm({ manifest: '/test/fixtures/none.json' }), 'INVALID_MANIFEST', /404/);
    expect(codesOf(await warmup(sine, { manifest }))).toEqual(['INVALID_MANIFEST']);
  });
});
