import { clear, del, promisifyRequest, update, values, type UseStore } from 'idb-keyval';
import { transact } from './database.js';
import { STORE_LIMITS } from './limits.js';
import type { Flags, Manifest } from './manifest.js';
import { parseManifest } from './parse.js';

/** A blocked database never answers. Seconds are counted as ticks, so a frozen page uses up one. */
const TIMEOUT_SECONDS = 3;
const VERSION = 1;

/** A way to set a backend up. */
export interface Tuning {
  backend: string;
  flags: Flags;
  genericShaders: boolean;
}

export interface Contents {
  manifest?: Manifest;
  /** What `tune` found best for each backend. */
  tunings?: Tuning[];
}

interface StoredRecord extends Contents {
  version: number;
  usedAt: number;
  bytes: number;
}

export class StoreError extends Error {
  constructor(
    readonly code: 'STORAGE_UNAVAILABLE' | 'STORAGE_DAMAGED' | 'STORAGE_NEWER',
    message: string,
  ) {
    super(message);
  }
}

/** Runs `work` on our database. Any failure, and silence too, becomes a `StoreError`. */
async function withStore<T>(work: (store: UseStore) => Promise<T>): Promise<T> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    return await Promise.race([
      work(transact),
      new Promise<never>((_, reject) => {
        let left = TIMEOUT_SECONDS;
        timer = setInterval(() => --left || reject(new Error('it did not answer')), 1000);
      }),
    ]);
  } catch (error) {
    if (error instanceof StoreError) throw error;
    throw new StoreError('STORAGE_UNAVAILABLE', `IndexedDB cannot be used: ${error}`);
  } finally {
    clearInterval(timer);
  }
}

function checked(value: unknown): StoredRecord | undefined {
  if (value === undefined) return;
  const record = Object(value) as StoredRecord;
  if (record.version > VERSION) {
    throw new StoreError('STORAGE_NEWER', 'A newer release wrote this record; it is left alone.');
  }
  try {
    if (record.version !== VERSION) throw new Error('it has no version');
    if (record.tunings?.some(({ flags }) => !flags)) throw new Error('a tuning has no flags');
    return {
      ...record,
      manifest: record.manifest === undefined ? undefined : parseManifest(record.manifest),
    };
  } catch (error) {
    throw new StoreError('STORAGE_DAMAGED', `The stored record is damaged: ${error}`);
  }
}

/** The record, or nothing where it is damaged or a newer release's. */
function readable(value: unknown): StoredRecord | undefined {
  try {
    return checked(value);
  } catch {
    return undefined;
  }
}

export function readRecord(key: string): Promise<Contents | undefined> {
  // idb-keyval's `get` would bring its default store into the service worker's bundle.
  const get = (records: IDBObjectStore): Promise<unknown> => promisifyRequest(records.get(key));
  return withStore(async (store) => checked(await store('readonly', get)));
}

/** The manifests of the most recently used records, newest first. */
export async function recentManifests(count: number): Promise<Manifest[]> {
  const records = (await withStore(values)).map(readable).filter((record) => !!record?.manifest);
  return records
    .sort((a, b) => b!.usedAt - a!.usedAt)
    .slice(0, count)
    .map((record) => record!.manifest!);
}

/** Reads and writes in one transaction, so that two tabs lose nothing. Replaces a damaged record. */
export function updateRecord(key: string, change: (old: Contents) => Contents): Promise<void> {
  return withStore(async (store) => {
    let grew = false;
    const next = (value?: StoredRecord): StoredRecord => {
      const old = value && value.version > VERSION ? checked(value) : readable(value);
      const contents = { ...old, ...change(old ?? {}) };
      const bytes = JSON.stringify(contents).length;
      grew = bytes > (old?.bytes ?? 0);
      return { ...contents, version: VERSION, usedAt: Date.now(), bytes };
    };
    await update(key, next, store);
    if (grew) await prune(store);
  });
}

/** Deletes the least recently used records until the store is within its limits. */
function prune(store: UseStore): Promise<unknown> {
  return store('readwrite', (records) => {
    const found: [key: IDBValidKey, usedAt: number, bytes: number][] = [];
    const request = records.openCursor();
    request.onsuccess = () => {
      const cursor = request.result;
      if (cursor) {
        const { version, usedAt, bytes } = Object(cursor.value) as StoredRecord;
        if (!(version > VERSION)) found.push([cursor.key, +usedAt || 0, +bytes || 0]);
        return cursor.continue();
      }
      let total = 0;
      found.sort((a, b) => b[1] - a[1]);
      found.forEach(([key, , bytes], index) => {
        total += bytes;
        if (index >= STORE_LIMITS.records || total > STORE_LIMITS.bytes) records.delete(key);
      });
    };
    return promisifyRequest(records.transaction);
  });
}

export function deleteRecords(key?: string): Promise<void> {
  return withStore((store) => (key === undefined ? clear(store) : del(key, store)));
}
