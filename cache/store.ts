// Reads, updates and prunes the records in IndexedDB.

import { clear, del, promisifyRequest } from 'idb-keyval';
import { within } from '../warmup/util/clock.js';
import { awaitedLater } from '../warmup/util/values.js';
import { transact } from './database.js';
import type { Flags, Manifest } from '../warmup/manifest.js';
import { STORE_LIMITS } from './limits.js';
import type { Verdict } from '../warmup/verdicts.js';
import { parseManifest } from './parse.js';

/**
 * How long any use of the database may take. A blocked database never answers, so there must be a
 * limit, and three seconds is far more than a working database needs.
 */
const TIMEOUT_MS = 3000;
/**
 * The version of the record format. A record of a higher version is never overwritten or pruned.
 */
const VERSION = 1;
/**
 * Pruning reads every record, so it runs only when a record is new, or has grown past a multiple of
 * this size. The step is small beside the store's limit, so the store overshoots by little.
 */
const PRUNE_BYTES = 2 ** 16;

/** The keys of our own records, which belong to the site and not to a model. */
export const VERDICTS_KEY = 'tfjs-warmup:verdicts';
export const SITE_KEYS = 'tfjs-warmup:site-';
/** The key prefix of per-page records, which only older versions of this library write. */
export const PAGE_KEYS = 'tfjs-warmup:page-';

/**
 * Whether a key is that of the verdicts or of a site's record. They are few and every visit needs
 * them, so pruning keeps them ahead of all other records.
 */
const isPermanent = (key: IDBValidKey): boolean =>
  key === VERDICTS_KEY || `${key}`.startsWith(SITE_KEYS);

/** The settings that `tune` chose for one backend. */
export interface Tuning {
  backend: string;
  flags: Flags;
  genericShaders: boolean;
}

export interface Contents {
  manifest?: Manifest;
  /**
   * How many programs at the end of the manifest the latest visit used. They are listed in the
   * order in which that visit needed them.
   */
  latest?: number;
  /** What `tune` found best for each backend. */
  tunings?: Tuning[];
  /**
   * What the checks of our shaders showed on one device. Only the record at `VERDICTS_KEY` has this
   * field.
   */
  verdicts?: { device: string; all?: Verdict[]; missMs?: number };
}

/** Gives the fields of a record that are to be replaced. */
export type Change = (old: Contents) => Contents;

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

/** Waits for `work` on our database. Any failure, and silence too, becomes a `StoreError`. */
function guarded<T>(work: Promise<T>): Promise<T> {
  return within(TIMEOUT_MS, work, () => Promise.reject('it did not answer')).catch((cause) => {
    throw new StoreError('STORAGE_UNAVAILABLE', `IndexedDB cannot be used: ${cause}`);
  });
}

/** Validates a stored value. Throws a `StoreError` if it is damaged, or has a newer format. */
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

/** Gives the validated record, or `undefined` if it is damaged or has a newer format. */
function readable(value: unknown): StoredRecord | undefined {
  try {
    return checked(value);
  } catch {
    return undefined;
  }
}

/** Reads a record and marks it as recently used, which puts off its pruning. */
export async function readRecord(key: string): Promise<Contents | undefined> {
  // idb-keyval's `get` would bring its default store into the service worker's bundle.
  const get = (records: IDBObjectStore): Promise<StoredRecord | undefined> =>
    promisifyRequest(records.get(key));
  const touch = async (records: IDBObjectStore): Promise<void> => {
    const value = await get(records);
    if (value?.version === VERSION) records.put({ ...value, usedAt: Date.now() }, key);
  };
  const record = checked(await guarded(transact('readonly', get)));
  if (record && !isPermanent(key)) void awaitedLater(guarded(transact('readwrite', touch)));
  return record;
}

/** The manifests of the most recently used records, newest first. With a `prefix`, only of keys that have it. */
export async function recentManifests(count: number, prefix = ''): Promise<Manifest[]> {
  const getAll = (records: IDBObjectStore): Promise<unknown[]> =>
    promisifyRequest(records.getAll(IDBKeyRange.bound(prefix, `${prefix}\uffff`)));
  return (await guarded(transact('readonly', getAll)))
    .flatMap((value) => readable(value) ?? [])
    .sort((a, b) => b.usedAt - a.usedAt)
    .flatMap(({ manifest }) => manifest ?? [])
    .slice(0, count);
}

/**
 * Deletes records until the store is within its limits: per-page records first, then the least
 * recently used. Records of a newer format are left alone.
 */
async function prune(records: IDBObjectStore): Promise<void> {
  const [keys, all] = await Promise.all([
    promisifyRequest(records.getAllKeys()),
    promisifyRequest<(StoredRecord | null)[]>(records.getAll()),
  ]);
  const rankOf = (key: IDBValidKey): number =>
    isPermanent(key) ? 0 : `${key}`.startsWith(PAGE_KEYS) ? 2 : 1;
  let total = 0;
  keys
    .map((key, index) => ({ usedAt: 0, bytes: 0, version: 0, ...all[index], key }))
    .filter(({ version }) => !(version > VERSION))
    .sort((a, b) => rankOf(a.key) - rankOf(b.key) || b.usedAt - a.usedAt)
    .forEach(({ key, bytes }, index) => {
      total += +bytes || 0;
      if (index >= STORE_LIMITS.records || total > STORE_LIMITS.bytes) records.delete(key);
    });
}

/**
 * Reads and writes a record in one transaction, so that two tabs cannot lose each other's changes.
 * Replaces a damaged record, and rejects if the record has a newer format.
 */
export async function updateRecord(key: string, change: Change): Promise<void> {
  const write = async (records: IDBObjectStore): Promise<unknown> => {
    const value = await promisifyRequest<StoredRecord | undefined>(records.get(key));
    if (value && value.version > VERSION) return value;
    const old = readable(value);
    const contents = { ...old, ...change(old ?? {}) };
    const bytes = JSON.stringify(contents).length;
    records.put({ ...contents, version: VERSION, usedAt: Date.now(), bytes }, key);
    const steps = (size = 0): number => Math.ceil(size / PRUNE_BYTES);
    if (!(steps(bytes) <= steps(old?.bytes))) await prune(records);
    await promisifyRequest(records.transaction);
  };
  checked(await guarded(transact('readwrite', write)));
}

export function deleteRecords(key?: string): Promise<void> {
  return guarded(key === undefined ? clear(transact) : del(key, transact));
}
