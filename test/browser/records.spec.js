// What the site's record keeps, and who may write it.
import { freshBackend, gl, isolateSpecs, onGl } from '../support/backend.js';
import { seeds } from '../support/chains.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { codesOf } from '../support/expect.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { key, raw, recorded, sine } from '../support/records.js';
import { passTime, turns, until } from '../support/wait.js';

const { exportManifest, install, prewarm, restore, stats, warmup } = tfWarmup;
const SITE = 'tfjs-warmup:site-webgl';

const keys = () => raw((store) => store.getAllKeys());
const sourcesOf = ({ programs }) => programs.map(({ source }) => source);

/** Lets a write of the site's record come due, and waits for the store to have done it. */
async function saved() {
  await raw((store) => store.count());
  passTime(1000);
  await turns(3);
  await raw((store) => store.count());
}

describe('records', () => {
  isolateSpecs();

  it('are one for the site, however many paths it has', async () => {
    await recorded();
    const home = location.href;
    for (const page of seeds(70)) {
      history.replaceState(null, '', `/photo/${page}`);
      install();
      history.replaceState(null, '', home);
      await sine();
      await saved();
      await restore();
    }
    expect(await keys()).toEqual([key, SITE, 'tfjs-warmup:verdicts']);
  });

  it("count as used when they are read, and the site's own are never pruned", async () => {
    await recorded();
    const old = { version: 1, usedAt: 5, bytes: 1 };
    for (const name of [key, 'tfjs-warmup:verdicts']) {
      const record = await raw((store) => store.get(name));
      await raw((store) => store.put({ ...record, usedAt: 1 }, name));
    }
    for (const index of seeds(70)) await raw((store) => store.put(old, `old ${index}`));
    await prewarm({ key });
    await warmup(sine, { key: 'new', genericShaders: false });
    const left = await keys();
    expect(left.length).toBe(64);
    expect(left).toEqual(jasmine.arrayContaining([key, 'new', 'tfjs-warmup:verdicts']));
  });

  it('keep a full visit past one that ends after one op', async () => {
    install();
    await infer(convNet(), sample(CONV_INPUT));
    await saved();
    const full = sourcesOf(await exportManifest(SITE));
    await freshBackend();
    install();
    await sine();
    await saved();
    const merged = sourcesOf(await exportManifest(SITE));
    expect(merged).toEqual(jasmine.arrayContaining(full));
    expect(merged.length).toBe(full.length + 1);
  });

  it("take over the pages' records of an earlier release, whole", async () => {
    const records = await (await fetch('/test/fixtures/record-with-recipes.json')).json();
    const [name, page] = Object.entries(records).find(([each]) => each.includes(':page-'));
    // The fixture's shaders and GL limits need not be today's, or this browser's.
    page.manifest.environment = (await recorded()).environment;
    await raw((store) => store.put(page, name));
    const linked = onGl('shaderSource');
    install();
    const isLinked = (source) => linked.calls.allArgs().some(([, text]) => text === source);
    await until(() => sourcesOf(page.manifest).every(isLinked));
    await sine();
    await saved();
    expect(sourcesOf(await exportManifest(SITE))).toEqual(
      jasmine.arrayContaining(sourcesOf(page.manifest)),
    );
    expect(await exportManifest(name)).toEqual(page.manifest);
  });

  it('are built in the order in which the last visit needed them', async () => {
    const manifest = await recorded();
    const linked = onGl('shaderSource');
    const texts = () =>
      linked.calls.allArgs().flatMap(([, text]) => (text.includes('tfjs-warmup') ? text : []));
    await warmup(
      until(() => texts().length === manifest.programs.length).then(() => convNet()),
      { key },
    );
    expect(texts()).toEqual(sourcesOf(manifest));
  });

  it('are no longer written after a later install({cache: false})', async () => {
    await warmup(convNet(), { key, cache: true });
    await saved();
    install({ cache: false });
    const writes = spyOn(IDBObjectStore.prototype, 'put').and.callThrough();
    await sine();
    await saved();
    expect(writes).not.toHaveBeenCalled();
  });

  it('with a shader that is cut inside a loop give a warning, and no hang', async () => {
    const manifest = await recorded();
    const product = manifest.programs.find(({ source }) => /family matMul/.test(source));
    product.source = product.source.slice(0, product.source.search(/for ?\(int/) + 60);
    const shipped = await prewarm({ manifest });
    expect([codesOf(shipped), (await shipped.specialised) > 0]).toEqual([['REPLAY_FAILED'], true]);
    await freshBackend();
    await raw((store) => store.put({ version: 1, usedAt: 1, bytes: 1, manifest }, key));
    expect(codesOf(await warmup(convNet(), { key }))).toEqual(['REPLAY_FAILED']);
  });

  it("with a nonsensical recipe say nothing against the device's shaders", async () => {
    const manifest = await recorded();
    for (const recipe of manifest.programs.flatMap(({ recipes }) => recipes)) {
      recipe.integers = recipe.integers.map((integer) => -1 - integer);
    }
    await (
      await prewarm({ manifest })
    ).specialised;
    await saved();
    const { verdicts } = await raw((store) => store.get('tfjs-warmup:verdicts'));
    expect([stats().warnings, verdicts.all.filter(({ failed }) => failed)]).toEqual([[], []]);
  });
});

describe('install({tf})', () => {
  isolateSpecs();

  it('names the TF.js of later calls, until restore()', async () => {
    install({ tf: { engine: tf.engine, version_core: '4.0.0-bundled' } });
    await warmup(sine, { key });
    const versions = [(await exportManifest(key)).environment.tfjs, stats().tfjs];
    await restore();
    expect([...versions, stats().tfjs]).toEqual([
      '4.0.0-bundled',
      '4.0.0-bundled',
      tf.version_core,
    ]);
  });
});

describe('restore()', () => {
  isolateSpecs();

  it('makes no GL error, after enlarged textures have been drawn with and deleted', async () => {
    await freshBackend({ WEBGL_DELETE_TEXTURE_THRESHOLD: 0 });
    install();
    const x = sample({ shape: [32, 32] });
    await readAll(tf.tidy(() => x.square().relu()));
    const kept = x.square();
    await until(() => !Object.keys(gl()).length);
    await restore();
    expect(gl().getError()).toBe(0);
    expect((await readAll(kept))[0]).toEqual(x.dataSync().map((value) => value * value));
  });
});
