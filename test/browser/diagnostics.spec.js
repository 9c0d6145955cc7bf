import { freshBackend, isolateSpecs, onGl } from '../support/backend.js';
import { codesOf, expectCode } from '../support/expect.js';
import {
  convNet,
  customShader,
  denseNet,
  graph,
  node,
  placeholder,
  stack,
} from '../support/models.js';
import { whileTimePasses } from '../support/wait.js';

const { bridge, exportManifest, measure, prewarm, warmup } = tfWarmup;

const readsAtOnce = () => tf.tidy(() => tf.sin(tf.ones([40, 40])).dataSync());
const textModel = () =>
  graph([placeholder('text', [-1], 'string'), node('y', 'Identity', ['text'])]);

describe('warnings', () => {
  isolateSpecs();

  it('reach onWarning during the call, outside any kernel, and name the fixes', async () => {
    const seen = [];
    const onWarning = (warning) => seen.push([warning, tf.engine().state.kernelDepth]);
    const inKernel = () => tf.tidy(() => tf.unique(tf.sin(tf.ones([200]))).values.size);
    const { warnings } = await warmup(inKernel, { onWarning });
    expect(seen).toEqual([[warnings[0], 0]]);
    expect(warnings[0].message).toMatch(/In Unique.*repeatable.*bridge/);
  });

  it('reach onWarning from prewarm, bridge and measure', async () => {
    const codes = [];
    const onWarning = ({ code }) => codes.push(code);
    const manifest = await (await fetch('/test/fixtures/manifest-v1.json')).json();
    manifest.environment.genericShaders = true;
    await prewarm({ manifest, onWarning });
    await (
      await bridge(denseNet(), { via: 'absent', onWarning })
    ).warmed;
    await measure(textModel, { onWarning });
    expect(codes).toEqual(['MANIFEST_STALE', 'NO_BRIDGE', 'SAMPLE_NEEDED']);
  });

  it('survive an onWarning that throws', async () => {
    const onWarning = jasmine.createSpy().and.throwError('broken');
    expect(codesOf(await warmup(readsAtOnce, { onWarning }))).toEqual([
      'SYNC_READ',
      'CALLBACK_FAILED',
    ]);
    expect(onWarning).toHaveBeenCalledTimes(2);
  });

  it('go once to the console, unless there is a callback or PROD is on', async () => {
    const warn = spyOn(console, 'warn');
    // A second copy of the library has logged nothing yet, whichever specs ran before.
    const script = await (await fetch('/dist/tfjs-warmup.min.js')).text();
    const copy = new Function(`${script}\nreturn this.tfWarmup ?? tfWarmup;`).call({});
    const idle = (options) => copy.warmup(() => 0, { cache: false, ...options });
    await idle();
    delete tf.env().flags.PROD;
    await idle({ onWarning() {} });
    expect(warn).not.toHaveBeenCalled();
    await idle();
    await idle();
    expect(warn.calls.allArgs()).toEqual([
      [jasmine.stringMatching(/tfjs-warmup NOTHING_CAPTURED/)],
    ]);
    expect('PROD' in tf.env().flags).toBeFalse();
  });

  it('ask for a sample of text', async () => {
    const model = await textModel();
    const { warnings } = await warmup(model);
    expect(warnings).toEqual([
      { code: 'SAMPLE_NEEDED', message: jasmine.stringMatching(/"text".*`inputs`/) },
    ]);
    expect(codesOf(await warmup(model, { inputs: tf.tensor(['a b']) }))).toEqual([]);
  });
});

describe('free sizes', () => {
  isolateSpecs();

  it('are all named at once, with a call that works, and a scalar has none', async () => {
    const model = await graph([
      placeholder('a', [-1, -1]),
      placeholder('b"c', [1, -1]),
      placeholder('rate', []),
      node('sum', 'AddV2', ['a', 'b"c']),
      node('y', 'Mul', ['sum', 'rate']),
    ]);
    const failing = warmup(model);
    await expectCode(failing, 'SHAPE_REQUIRED', /"a".*\[\?,\?\].*"b"c".*\[1,\?\][^]*`inputs`/);
    const call = (await failing.catch(({ message }) => message)).split('\n').at(-1);
    const { ops } = await new Function('warmup', 'model', `return ${call}`)(warmup, model);
    expect(ops.at(-1).inputShapes).toEqual([[1, 64], []]);

    const scalar = await graph([placeholder('x', []), node('y', 'Sin', ['x'])]);
    expect((await warmup(scalar, { shapes: [[]] })).ops[0].inputShapes).toEqual([[]]);
  });
});

describe('a shipped manifest', () => {
  isolateSpecs();

  async function record(target, options) {
    await warmup(target, { key: 'recorded', ...options });
    const manifest = await exportManifest('recorded');
    await tfWarmup.clearCache();
    await freshBackend();
    return manifest;
  }

  async function ship(manifest, build, options, flags) {
    await freshBackend(flags);
    const report = await warmup(build(), { manifest, cache: false, ...options });
    expect(report.manifest.used + report.manifest.unused).toBe(manifest.programs.length);
    return { ...report.manifest, why: report.warnings.map((w) => `${w.code} ${w.message}`).join() };
  }

  it('is told apart: right, older, of another model, of other flags, or cut', async () => {
    const right = await record(denseNet());
    const count = right.programs.length;
    expect(await ship(right, denseNet)).toEqual({ used: count, unused: 0, missing: 0, why: '' });
    expect('manifest' in (await warmup(denseNet()))).toBeFalse();

    const stale = (why) => jasmine.stringMatching(`^MANIFEST_STALE .*${why}`);
    const older = { ...right, environment: { ...right.environment, shaderRevision: 'old' } };
    expect(await ship(older, denseNet)).toEqual({
      used: 0,
      unused: count,
      missing: count,
      why: stale('older'),
    });

    // This one needs nothing that the manifest lacks.
    const sibling = () =>
      stack(tf.layers.dense({ inputShape: [200], units: 160, activation: 'sigmoid' }));
    expect((await ship(right, sibling)).why).toEqual(stale('another model, and lacks 0'));
    const foreign = await ship(right, convNet);
    expect([foreign.missing > 0, foreign.why]).toEqual([true, stale('another model')]);
    expect((await ship(right, () => readsAtOnce, { repeatable: true })).why).toEqual(
      stale('has no'),
    );
    expect((await ship(right, denseNet, {}, { WEBGL_PACK: false })).why).toEqual(
      stale('WEBGL_PACK was true'),
    );
    expect((await ship({ ...right, programs: right.programs.slice(1) }, denseNet)).why).toEqual(
      stale('lacks 1'),
    );
  });

  it('fits any sizes, and may hold more than a call needs', async () => {
    const build = () => convNet([null, null, 3]);
    const manifest = await record(build(), { shapes: [[1, 200, 200, 3]] });
    const fitting = { used: manifest.programs.length, unused: 0, missing: 0, why: '' };
    expect(await ship(manifest, build, { shapes: [[2, 21, 20, 3]] })).toEqual(fitting);
    const first = () => tf.sequential({ layers: build().layers.slice(0, 1) });
    const report = await ship(manifest, first, { shapes: [[1, 20, 20, 3]] });
    expect([report.unused > 0, report.why]).toEqual([true, '']);
  });
});

describe('report.programs', () => {
  isolateSpecs();

  it('leaves out stored programs that replayed only because the download was slow', async () => {
    const key = 'spare';
    const { programs } = await warmup(denseNet(), { key });
    await freshBackend();
    await warmup(denseNet(), { key });
    await customShader(tf.ones([40, 40]), 'void main() { setOutput(7.); } // own 7').data();
    const stored = (await exportManifest(key)).programs.length;
    expect(stored).toBeGreaterThan(programs.total);

    await freshBackend();
    const model = denseNet();
    const { promise: download, resolve } = Promise.withResolvers();
    onGl('shaderSource', (_, text) => text.includes('own 7') && resolve(model));
    const report = await whileTimePasses(warmup(download, { key }), 5);
    expect(report.programs).toEqual(programs);
  });
});
