import { isolateSpecs } from '../support/backend.js';
import { codesOf } from '../support/expect.js';
import { whileTimePasses } from '../support/wait.js';

const { warmup, exportManifest, clearCache } = tfWarmup;
const NAME = 'tfjs-warmup';
const key = 'faults';
const nothing = () => tf.scalar(1).dispose();

/** The result of a request. A connection that stands in its way fails it. */
const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
    request.onblocked = () => reject(new Error('A connection was left open.'));
  });

/** Makes the database as other code would: by opening it. */
async function openBare() {
  await new Promise((resolve) => (indexedDB.deleteDatabase(NAME).onsuccess = resolve));
  return settled(indexedDB.open(NAME));
}

describe('storage faults', () => {
  isolateSpecs();
  afterAll(() => new Promise((done) => (indexedDB.deleteDatabase(NAME).onsuccess = done)));

  it('mends a database with no object store, from several calls at once', async () => {
    (await openBare()).close();
    expect(await Promise.all([exportManifest(key), clearCache('other')])).toEqual([
      undefined,
      undefined,
    ]);
    (await openBare()).close();
    const caches = [await warmup(nothing, { key }), await warmup(nothing, { key })];
    expect(caches.map(({ cache }) => cache)).toEqual(['miss', 'hit']);
  });

  it('closes a connection that opens after it has stopped waiting', async () => {
    const holder = await openBare();
    const report = await whileTimePasses(warmup(nothing, { key }));
    expect(codesOf(report)).toContain('STORAGE_UNAVAILABLE');
    holder.close();
    expect(await exportManifest(key)).toBeUndefined();
    // This waits for every connection, and so never ends if one was left open.
    await new Promise((resolve) => (indexedDB.deleteDatabase(NAME).onsuccess = resolve));
  });

  it('prunes a database as the first release made it, while another connection is open', async () => {
    await new Promise((resolve) => (indexedDB.deleteDatabase(NAME).onsuccess = resolve));
    const request = indexedDB.open(NAME);
    request.onupgradeneeded = () => {
      const records = request.result.createObjectStore('records');
      for (let usedAt = 0; usedAt < 64; usedAt++) {
        records.put({ version: 1, usedAt, bytes: 1 }, `old ${usedAt}`);
      }
    };
    const holder = await settled(request);
    const report = await warmup(nothing, { key });
    const keys = await settled(holder.transaction('records').objectStore('records').getAllKeys());
    holder.close();
    expect(report.cache).toBe('miss');
    expect([keys.length, keys.includes(key), keys.includes('old 0')]).toEqual([64, true, false]);
  });

  it('reads back the record of an op with 4,097 outputs', async () => {
    await tf.setBackend('cpu');
    await warmup(() => tf.tidy(() => void tf.unstack(tf.range(0, 4097))), { key });
    const { ops } = await exportManifest(key);
    expect(ops.find(({ kernel }) => kernel === 'Unpack').outputShapes.length).toBe(4097);
  });
});
