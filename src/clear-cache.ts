import { deleteFiles } from '../cache/files.js';
import { deleteRecords } from '../cache/store.js';
import { usingStore } from './storage.js';

/** Deletes what is stored under `key`, or with no key all our records and cached files. */
export function clearCache(key?: string): Promise<void> {
  return usingStore('clearCache', key, async () => {
    if (globalThis.indexedDB) await deleteRecords(key);
    if (key === undefined) await deleteFiles();
  });
}
