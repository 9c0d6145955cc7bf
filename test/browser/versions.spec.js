import { differs, expectSame } from '../support/expect.js';
import { inFrame, TF, WARMUP } from '../support/frame.js';
import { stockResult } from '../support/references.js';
import { OLD_VERSIONS } from '../support/versions.js';

const SCENARIOS = '/test/support/scenarios.js';

describe('other copies of TF.js', () => {
  for (const version of OLD_VERSIONS) {
    const scripts = [`/node_modules/${version}/dist/tf.min.js`, WARMUP];
    for (const [settings, options] of [
      [{ flags: { WEBGL_DELETE_TEXTURE_THRESHOLD: 0 } }, {}],
      [{}, { genericShaders: false, shapeUniforms: true }],
      [{ model: 'facemesh' }, {}],
    ]) {
      it(`warms on ${version} with ${JSON.stringify([settings, options])}`, async () => {
        const { report, answers, late, leaked } = await inFrame(
          scripts,
          SCENARIOS,
          'warmed',
          settings,
          options,
        );
        const expected = await stockResult(
          `${version} ${JSON.stringify(settings)}`,
          () => inFrame(scripts, SCENARIOS, 'stock', settings),
          (shared) => !differs(answers, shared, 1e-6),
        );
        expectSame(answers, expected, 1e-6);
        expect([report.warnings, late, leaked]).toEqual([[], 0, 0]);
        expect(report.programs.compiled).toBeGreaterThan(2);
      });
    }
  }

  it('uses the copy given as `tf`, and leaves the other alone', async () => {
    const { report, late, firstCopyUsed } = await inFrame([WARMUP, TF], SCENARIOS, 'withOtherCopy');
    expect([report.warnings, late, firstCopyUsed]).toEqual([[], 0, false]);
  });
});
