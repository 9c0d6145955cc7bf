import { freshBackend, isolateSpecs, onGl } from '../support/backend.js';
import { seeds } from '../support/chains.js';
import { codesOf } from '../support/expect.js';
import { passTime, until, whileTimePasses } from '../support/wait.js';
import { convNet, denseNet } from '../support/models.js';
import { key, raw, recorded, sine } from '../support/records.js';

const { warmup, prewarm, exportManifest, clearCache } = tfWarmup;

describe('the store', () => {
  isolateSpecs();

  it('misses, then hits, by a fingerprint of the model; `cache: false` stays out of it', async () => {
    const first = await warmup(convNet());
    const [same, other] = [await warmup(convNet()), await warmup(denseNet(), { cache: false })];
    expect([first.cache, same.cache, other.cache]).toEqual(['miss', 'hit', 'off']);
    expect(await raw((store) => store.getAllKeys())).toEqual([first.key, 'tfjs-warmup:verdicts']);
  });

  it('exports plain JSON, and clears one key or all', async () => {
    const manifest = await recorded();
    expect(JSON.parse(JSON.stringify(manifest))).toEqual(manifest);
    expect(manifest.environment).toEqual(
      jasmine.objectContaining({ tfjs: tf.version_core, backend: 'webgl' }),
    );
    await warmup(sine, { key: 'other' });
    await clearCache(key);
    expect([await exportManifest(key), !!(await exportManifest('other'))]).toEqual([
      undefined,
      true,
    ]);
    await clearCache();
    expect(await exportManifest('other')).toBeUndefined();
  });

  it('calls a record from other flags stale, and replaces it', async () => {
    await recorded();
    await freshBackend({ WEBGL_PACK: false });
    const report = await warmup(sine, { key });
    expect([report.cache, report.programs.total]).toEqual(['stale', 2]);
    expect((await exportManifest(key)).programs.length).toBe(2);
  });

  it('opens the version 1 record and manifest that the first release wrote', async () => {
    const record = await (await fetch('/test/fixtures/record-v1.json')).json();
    await raw((store) => store.put(record, key));
    expect(await exportManifest(key)).toEqual(record.manifest);
    for (const options of [{ key }, { manifest: '/test/fixtures/manifest-v1.json' }]) {
      const { programs, warnings } = await prewarm(options);
      expect([programs.total, warnings]).toEqual([record.manifest.programs.length, []]);
    }
  });

  for (const name of ['record-v1', 'record-with-usage']) {
    it(`keeps all of ${name}, and replays it`, async () => {
      const record = await (await fetch(`/test/fixtures/${name}.json`)).json();
      const { programs, environment } = record.manifest;
      const nothing = () => tf.scalar(1).dispose();
      const options = { key, genericShaders: false };
      await warmup(nothing, options);
      // The fixture's GL limits need not be this browser's.
      Object.assign(environment, (await exportManifest(key)).environment);
      await raw((store) => store.put(record, key));
      await freshBackend();
      const links = onGl('linkProgram');
      expect((await warmup(nothing, options)).cache).toBe('hit');
      await until(() => links.calls.count() === programs.length || void passTime(100));
      expect((await exportManifest(key)).programs).toEqual(programs);
    });
  }

  for (const name of ['record-with-revision', 'record-with-recipes']) {
    it(`opens ${name} whole, beside the other records of its visit`, async () => {
      const records = await (await fetch(`/test/fixtures/${name}.json`)).json();
      for (const [each, record] of Object.entries(records)) {
        await raw((store) => store.put(record, each));
      }
      for (const [each, { manifest }] of Object.entries(records)) {
        expect(await exportManifest(each)).toEqual(manifest);
      }
      expect(codesOf(await warmup(sine, { key }))).toEqual([]);
    });
  }

  for (const shaderRevision of [undefined, 'another']) {
    it(`opens what holds shaders of revision ${shaderRevision}, and replays none`, async () => {
      const manifest = await recorded();
      const current = manifest.environment.shaderRevision;
      manifest.environment.shaderRevision = shaderRevision;
      for (const entry of manifest.programs) entry.source += '\n// dead';
      const old = JSON.parse(JSON.stringify(manifest));
      await raw((store) => store.put({ version: 1, usedAt: 1, bytes: 1, manifest: old }, key));
      expect(await exportManifest(key)).toEqual(old);

      const sources = onGl('shaderSource');
      for (const options of [{ key }, { manifest: old }, {}]) {
        const report = await prewarm(options);
        expect([report.cache, report.programs.total]).toEqual(['stale', 0]);
        expect(codesOf(report)).toEqual(options.manifest ? ['MANIFEST_STALE'] : []);
      }
      for (const options of [{ key: 'other', manifest: old }, { key }]) {
        const report = await warmup(convNet(), options);
        expect(report.cache).toBe('stale');
        expect(codesOf(report)).toEqual(options.manifest ? ['MANIFEST_STALE'] : []);
      }
      const { environment, programs } = await exportManifest(key);
      expect(environment.shaderRevision).toBe(current);
      expect(JSON.stringify([programs, sources.calls.allArgs()])).not.toContain('// dead');
      expect((await warmup(convNet(), { key })).cache).toBe('hit');
    });
  }

  it('repairs a damaged record, and leaves a newer one alone', async () => {
    for (const damage of [
      'text',
      null,
      { version: 1, manifest: { programs: 3 } },
      { version: 1, tunings: 5 },
    ]) {
      await raw((store) => store.put(damage, key));
      expect(codesOf(await warmup(sine, { key }))).toEqual(['STORAGE_DAMAGED']);
      expect((await exportManifest(key)).programs.length).toBe(2);
    }
    const newer = { version: 2, anything: [1] };
    await raw((store) => store.put(newer, key));
    expect(codesOf(await warmup(sine, { key }))).toEqual(['STORAGE_NEWER']);
    expect(await raw((store) => store.get(key))).toEqual(newer);
  });

  for (const [name, sabotage] of Object.entries({
    missing: () => spyOnProperty(window, 'indexedDB').and.returnValue(undefined),
    forbidden: () =>
      spyOn(IDBFactory.prototype, 'open').and.throwError(new DOMException('', 'SecurityError')),
    blocked: () => spyOn(IDBFactory.prototype, 'open').and.returnValue({}),
    full: () =>
      spyOn(IDBObjectStore.prototype, 'put').and.throwError(
        new DOMException('', 'QuotaExceededError'),
      ),
  })) {
    it(`warms with storage that is ${name}`, async () => {
      sabotage();
      const report = await whileTimePasses(warmup(sine, { key }), name === 'blocked' ? 100 : 0);
      expect([report.cache, ...codesOf(report), report.programs.compiled]).toEqual([
        'unavailable',
        'STORAGE_UNAVAILABLE',
        2,
      ]);
    });
  }

  it('drops the least recently used records past its limit', async () => {
    for (const index of seeds(66)) {
      await warmup(sine, { key: `k${index}` });
      if (index === 30) await warmup(sine, { key: 'k0' });
    }
    const keys = await raw((store) => store.getAllKeys());
    expect([keys.length, keys.includes('k0'), keys.includes('k1')]).toEqual([64, true, false]);
  });
});
