import { clear, del, promisifyRequest } from 'idb-keyval';
import { within } from '../warmup/util/clock.js';
import { awaitedLater } from '../warmup/util/values.js';
import { transact } from './database.js';
import type { Flags, Manifest } from '../warmup/manifest.js';
import { STORE_LIMITS } from './limits.js';
import type { Verdict } from '../warmup/verdicts.js';
import { parseManifest } from './parse.js';

/** A blocked database never answers. */
const TIMEOUT_MS = 3000;
const VERSION = 1;
/** Pruning reads every record, so it waits until one is new, or has grown past a multiple of this. */
const PRUNE_BYTES = 2 ** 16;

/** The keys of our own records, which belong to the site and not to a model. */
export const VERDICTS_KEY = 'tfjs-warmup:verdicts';
export const SITE_KEYS = 'tfjs-warmup:site-';
/** Earlier releases wrote these, one for each path. */
export const PAGE_KEYS = 'tfjs-warmup:page-';

/** There are only a few of these, and every visit needs them, so they are never pruned. */
const isPermanent = (key: IDBValidKey): boolean =>
  key === VERDICTS_KEY || `${key}`.startsWith(SITE_KEYS);

/** A way to set a backend up. */
export interface Tuning {
  backend: string;
  flags: Flags;
  genericShaders: boolean;
}

export interface Contents {
  manifest?: Manifest;
  /** How many of the manifest's programs, at its end, the latest visit used. They are in its order of need. */
  latest?: number;
  /** What `tune` found best for each backend. */
  tunings?: Tuning[];
  /** What the probes of our shaders showed on one device. Only one record has this. */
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

/** Reading a record counts as using it, which keeps it from being pruned. */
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

/** Deletes records down to the limits: old page records first, then the least recently used. A newer release's stay. */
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
 * Reads and writes in one transaction, so that two tabs lose nothing. It replaces a damaged record,
 * and rejects for a newer release's.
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
