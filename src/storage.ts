import { deleteFiles } from '../cache/files.js';
import type { Environment, Manifest } from '../cache/manifest.js';
import { mergeManifests } from '../cache/merge.js';
import { deleteRecords, readRecord, updateRecord, type StoreError } from '../cache/store.js';
import { WarmupError } from '../warmup/error.js';
import type { Journal } from '../warmup/journal.js';
import { checkOptions, PREWARM_RULES } from './options.js';

/** The writes of learned misses that have not finished. */
export const pendingWrites = new Set<Promise<unknown>>();

/** Adds what a journal holds to the stored manifest. */
export function saveJournal(
  key: string,
  environment: Environment,
  language: 'glsl' | 'wgsl',
  journal: Journal,
): Promise<void> {
  const manifest: Manifest = {
    format: 'tfjs-warmup',
    version: 1,
    environment,
    ops: [...journal.ops.values()],
    programs: journal.entries(language),
  };
  return updateRecord(key, (old) => {
    const merged = mergeManifests(old.manifest, manifest);
    const programs = merged.programs.filter(({ source }) => !journal.refused.has(source));
    return { manifest: { ...merged, programs } };
  });
}

async function usingStore<T>(caller: string, key: unknown, work: () => Promise<T>): Promise<T> {
  checkOptions(caller, { key }, PREWARM_RULES);
  await Promise.allSettled(pendingWrites);
  try {
    return await work();
  } catch (error) {
    const { code, message } = error as StoreError;
    const isRecord = code === 'STORAGE_DAMAGED' || code === 'STORAGE_NEWER';
    throw new WarmupError(isRecord ? 'INVALID_MANIFEST' : 'STORAGE_UNAVAILABLE', message, error);
  }
}

/** The manifest stored under `key`, as plain JSON, or `undefined` if there is none. */
export function exportManifest(key: string): Promise<Manifest | undefined> {
  return usingStore('exportManifest', key ?? null, async () => (await readRecord(key))?.manifest);
}

/** Deletes what is stored under `key`, or with no key all our records and cached files. */
export function clearCache(key?: string): Promise<void> {
  return usingStore('clearCache', key, async () => {
    if (globalThis.indexedDB) await deleteRecords(key);
    if (key === undefined) await deleteFiles();
  });
}
