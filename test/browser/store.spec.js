import { freshBackend, isolateSpecs, onCpu, onGl, onStock } from '../support/backend.js';
import { seeds } from '../support/chains.js';
import { infer, random, readAll, sample } from '../support/corpus.js';
import { codesOf, expectCode, expectSame } from '../support/expect.js';
import { inFrame, WARMUP } from '../support/frame.js';
import { CONV_INPUT, convNet, denseNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { until, watchPhase } from '../support/wait.js';

const { warmup, prewarm, exportManifest, clearCache } = tfWarmup;
const key = 'net';
const sine = () => readAll(sample({ shape: [200] }).sin());

/** Runs a request on our object store, behind the library's back. */
async function raw(use) {
  const result = (request) =>
    new Promise((resolve, reject) =>
      Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }),
    );
  const database = await result(indexedDB.open('tfjs-warmup'));
  return result(use(database.transaction('records', 'readwrite').objectStore('records'))).finally(
    () => database.close(),
  );
}

async function recorded(options) {
  await warmup(convNet(), { key, ...options });
  const manifest = await exportManifest(key);
  await freshBackend();
  return manifest;
}

describe('the store', () => {
  isolateSpecs();

  it('misses, then hits, by a fingerprint of the model; `cache: false` stays out of it', async () => {
    const first = await warmup(convNet());
    const [same, other] = [await warmup(convNet()), await warmup(denseNet(), { cache: false })];
    expect([first.cache, same.cache, other.cache]).toEqual(['miss', 'hit', 'off']);
    expect(await raw((store) => store.getAllKeys())).toEqual([first.key]);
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

  for (const [name, awaited] of [
    ['record-v1', undefined],
    ['record-with-usage', 1],
  ]) {
    it(`keeps all of ${name}, and waits for what its visits used`, async () => {
      const record = await (await fetch(`/test/fixtures/${name}.json`)).json();
      const { programs, environment } = record.manifest;
      const nothing = () => tf.scalar(1).dispose();
      const options = { key, genericShaders: false };
      await warmup(nothing, options);
      // The fixture's GL limits need not be this browser's.
      Object.assign(environment, (await exportManifest(key)).environment);
      await raw((store) => store.put(record, key));
      await freshBackend();
      expect((await warmup(nothing, options)).programs.total).toBe(awaited ?? programs.length);
      expect((await exportManifest(key)).programs).toEqual(programs);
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
      const report = await warmup(sine, { key });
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
      await until(() => links.calls.count() >= programs.length);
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

describe('a miss', () => {
  isolateSpecs();

  it('is right, reaches onMiss with its shapes, and is there on the next visit', async () => {
    const bigger = { shape: [1, 20, 21, 3] };
    const options = { key, shapes: [CONV_INPUT.shape], genericShaders: false };
    const expected = await onCpu(() => infer(convNet([null, null, 3]), sample(bigger)));
    const model = convNet([null, null, 3]);
    const misses = [];
    await warmup(model, { ...options, onMiss: (miss) => misses.push(miss) });
    const late = await countPrograms(() => infer(model, sample(bigger)));
    expectSame(late.value, expected, 1e-4);
    expect(misses.length).toBe(late.programs);
    expect(misses).toContain({
      kernel: 'MaxPool',
      inputShapes: [[1, 18, 19, 8]],
      outputShapes: [[1, 9, 9, 8]],
    });

    await exportManifest(key);
    await freshBackend();
    const next = convNet([null, null, 3]);
    await warmup(next, options);
    expect((await countPrograms(() => infer(next, sample(bigger)))).programs).toBe(0);
  });

  it('leaves the manifest small after 100 input sizes', async () => {
    const model = convNet([null, null, 3]);
    await warmup(model, { key, shapes: [CONV_INPUT.shape] });
    for (const side of seeds(100, 8)) await infer(model, sample({ shape: [1, side, 9, 3] }));
    expect((await exportManifest(key)).programs.length).toBeLessThan(25);
  });
});
