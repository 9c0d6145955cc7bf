// A mismatch costs the user all our shaders, so it must be true, and must not last for ever.
import { changeOutputs, failDraws, freshBackend, gl } from '../support/backend.js';
import { isolateSpecs, onCpu, onGl, rewriteShaders } from '../support/backend.js';
import { readAll, sample } from '../support/corpus.js';
import { codesOf, expectSame } from '../support/expect.js';
import { FAMILY_OPS } from '../support/family-ops.js';
import { raw } from '../support/records.js';

const { exportManifest, install, stats, warmup } = tfWarmup;
const KEY = 'tfjs-warmup:verdicts';
const FLAGS = { WEBGL_CPU_FORWARD: false, TOPK_LAST_DIM_CPU_HANDOFF_SIZE_THRESHOLD: 0 };
const run = (op) => readAll(tf.tidy(op));
const relu = () => run(() => sample({ shape: [20, 30] }).relu());
const TAME = 'outputColor=mix(clamp(outputColor,-6e4,6e4),vec4(0),isnan(outputColor));';

/** A new visit, in which the stored verdicts have arrived. */
async function visit(flags, options) {
  await freshBackend(flags);
  install(options);
  await exportManifest('any');
}

const storedFailures = async () => {
  await exportManifest('any');
  const all = (await raw((store) => store.get(KEY)))?.verdicts.all ?? [];
  return all.flatMap(({ failed }) => failed ?? []);
};

describe('a verdict', () => {
  isolateSpecs();

  it("is reached in our own state, whatever the app has left in the context's", async () => {
    const x = sample({ shape: [20, 30] });
    const expected = await onCpu(() => run(() => sample({ shape: [20, 30] }).sin()));
    install({ deferMisses: false });
    await run(() => x.relu());
    gl().pixelStorei(gl().UNPACK_FLIP_Y_WEBGL, true);
    expectSame(await run(() => x.sin()), expected, 1e-3);
    expect(gl().getParameter(gl().UNPACK_FLIP_Y_WEBGL)).toBeTrue();
    expect([stats().shaders, await storedFailures()]).toEqual(['own', []]);
  });

  it('is not reached on a context that is lost while the probe is read', async () => {
    const codes = [];
    const onWarning = ({ code }) => codes.push(code);
    const { prototype } = WebGL2RenderingContext;
    const { getBufferSubData } = prototype;
    spyOn(prototype, 'getBufferSubData').and.callFake(function (...args) {
      this.getExtension('WEBGL_lose_context')?.loseContext();
      getBufferSubData.apply(this, args);
    });
    await warmup(relu, { onWarning }).catch(onWarning);
    expect([codes, await storedFailures()]).toEqual([['CONTEXT_LOST'], []]);
  });

  for (const [how, most, codes] of [
    ['once', 1, []],
    ['always', Infinity, ['GENERIC_SHADER_FAILED']],
  ]) {
    it(`is no mismatch where a probe's draw fails ${how}`, async () => {
      const expected = await onCpu(relu);
      let failures = 0;
      failDraws((text) => text.includes('family elementwise') && failures++ < most);
      const report = await warmup(relu);
      expectSame(report.value, expected);
      expect([codesOf(report), stats().shaders, await storedFailures()]).toEqual([
        codes,
        'own',
        [],
      ]);
    });
  }

  it('is no mismatch where NaN and infinity are lost in every shader', async () => {
    await freshBackend(FLAGS);
    changeOutputs(/./, TAME);
    const report = await warmup(() => Promise.all(Object.values(FAMILY_OPS).map(run)));
    expect([codesOf(report), stats().shaders]).toEqual([[], 'own']);
  });

  for (const [what, matching, code] of [
    ['they are lost in ours alone', /tfjs-warmup/, TAME],
    ['ours is wrong too', /./, `${TAME}\n#ifdef OURS\noutputColor+=1.;\n#endif\n`],
  ]) {
    it(`is a mismatch where ${what}`, async () => {
      const spy = changeOutputs(matching, code);
      const { plan } = spy.and;
      spy.and.callFake(function (shader, text) {
        plan.call(this, shader, text.replace('// family', '#define OURS\n$&'));
      });
      expect(codesOf(await warmup(relu))).toEqual(['SHADER_MISMATCH']);
    });
  }

  const unpackedClip = () => {
    tf.env().set('WEBGL_PACK_CLIP', false);
    return sample({ shape: [20, 30] }).clipByValue(0, 0.5);
  };
  const { argMinMax, depthwise, depthwiseUnpacked, elementwise, matMul, window } = FAMILY_OPS;
  for (const op of [
    argMinMax,
    depthwise,
    depthwiseUnpacked,
    elementwise,
    matMul,
    window,
    unpackedClip,
  ]) {
    it(`is a mismatch for ${op.name}, where every value counts as NaN by its bits`, async () => {
      await freshBackend(FLAGS);
      rewriteShaders((text) => text.replace('ivec4(0x7f800000)', 'ivec4(-1)'));
      expect(codesOf(await warmup(() => run(op)))).toEqual(['SHADER_MISMATCH']);
    });
  }

  it('holds for one precision, and expires', async () => {
    const half = { WEBGL_FORCE_F16_TEXTURES: true };
    const spoiler = changeOutputs(/family elementwise/, 'outputColor+=1.;');
    const { plan } = spoiler.and;
    const shadersAfter = async (flags) => {
      await visit(flags);
      await relu();
      await storedFailures();
      return stats().shaders;
    };
    const found = [await shadersAfter(half)];
    spoiler.and.callThrough();
    found.push(await shadersAfter(half), await shadersAfter());
    spyOn(Date, 'now').and.returnValue(Date.now() + 8 * 86_400_000);
    found.push(await shadersAfter(half));
    expect(found).toEqual(['mismatch', 'mismatch', 'own', 'own']);

    // Nor does a pass in float32 excuse half floats.
    await tfWarmup.clearCache();
    await shadersAfter();
    spoiler.and.callFake(plan);
    expect(await shadersAfter(half)).toBe('mismatch');
  });

  it('of release 523879a is tried again', async () => {
    await warmup(relu);
    await storedFailures();
    const record = await raw((store) => store.get(KEY));
    const verdicts = { device: record.verdicts.device, passed: [], failed: 'elementwise' };
    await raw((store) => store.put({ ...record, verdicts }, KEY));
    await visit();
    const reads = onGl('readPixels');
    await relu();
    expect([stats().shaders, reads.calls.count() > 1]).toEqual(['own', true]);
  });
});
