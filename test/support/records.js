import { freshBackend } from './backend.js';
import { readAll, sample } from './corpus.js';
import { convNet } from './models.js';

/** The key that `recorded` stores under. */
export const key = 'net';

/** A target that needs two programs. */
export const sine = () => readAll(sample({ shape: [200] }).sin());

/** Stores the record of a small model, and gives its manifest. A fresh backend is active afterwards. */
export async function recorded(options) {
  await tfWarmup.warmup(convNet(), { key, ...options });
  const manifest = await tfWarmup.exportManifest(key);
  await freshBackend();
  return manifest;
}

/** Runs a request on our object store, behind the library's back. */
export async function raw(use) {
  const result = (request) =>
    new Promise((resolve, reject) =>
      Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }),
    );
  const database = await result(indexedDB.open('tfjs-warmup'));
  return result(use(database.transaction('records', 'readwrite').objectStore('records'))).finally(
    () => database.close(),
  );
}
