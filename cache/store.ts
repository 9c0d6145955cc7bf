import { clear, del, promisifyRequest, values } from 'idb-keyval';
import { within } from '../warmup/util/clock.js';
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

export function readRecord(key: string): Promise<Contents | undefined> {
  // idb-keyval's `get` would bring its default store into the service worker's bundle.
  const get = (records: IDBObjectStore): Promise<unknown> => promisifyRequest(records.get(key));
  return guarded(transact('readonly', get)).then(checked);
}

/** The manifests of the most recently used records, newest first. */
export async function recentManifests(count: number): Promise<Manifest[]> {
  const records = (await guarded(values(transact)))
    .map(readable)
    .filter((record) => !!record?.manifest);
  return records
    .sort((a, b) => b!.usedAt - a!.usedAt)
    .slice(0, count)
    .map((record) => record!.manifest!);
}

/** Deletes the least recently used records, but none of a newer release, down to the limits. */
async function prune(records: IDBObjectStore): Promise<void> {
  const [keys, all] = await Promise.all([
    promisifyRequest(records.getAllKeys()),
    promisifyRequest<(StoredRecord | null)[]>(records.getAll()),
  ]);
  let total = 0;
  keys
    .map((key, index) => ({ usedAt: 0, bytes: 0, version: 0, ...all[index], key }))
    .filter(({ version }) => !(version > VERSION))
    .sort((a, b) => b.usedAt - a.usedAt)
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
