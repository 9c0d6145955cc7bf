// Which release is current, and which release each page is pinned to. Both are notes in the cache, so they
// outlive a worker that is stopped. A lock keeps each change whole, among all versions of the worker.
import { deleteFrom, deleteNote, FILE_CACHE, keysIn, NOTE_CACHE, OWN_KEYS } from '../files.js';
import { readNote, writeNote } from '../files.js';
import { adoptUnkeyedFiles } from './migrate.js';
import { NO_FILES, urlOfKey, type Release } from './release.js';

const LOCK = 'tfjs-warmup-releases';
/** Held for a whole `prewarm`, whose downloads belong to no release until it ends. */
export const JOB_LOCK = 'tfjs-warmup';

const CURRENT = 'release';
const PINS = 'pins/';
/** This note is deleted when a pin cannot be written, since deleting works even on a full disk. */
const PINS_ARE_COMPLETE = 'pins-are-complete';

export interface Pin {
  /** Absent until the page has had a file from the cache. */
  release?: Release;
  /** Where the page got each model's JSON from. Its shards must come from there too. */
  sources: Record<string, 'network' | 'cache'>;
}

/** What we use of a service worker's global scope. A dedicated worker has neither. */
const worker = globalThis as {
  clients?: {
    get(id: string): Promise<unknown>;
    matchAll(options: object): Promise<{ id: string }[]>;
  };
  registration?: ServiceWorkerRegistration;
};

export const locked = <T>(work: () => Promise<T>): Promise<T> =>
  navigator.locks.request(LOCK, work);

/** This function, and each one below it, must be called inside `locked`. */
export const currentRelease = async (): Promise<Release> =>
  (await readNote<Release>(CURRENT)) ?? adoptUnkeyedFiles(NO_FILES);

export const readPin = async (clientId: string): Promise<Pin | undefined> =>
  readNote<Pin>(PINS + clientId);

export const writePin = (clientId: string, pin: Pin): Promise<void> =>
  writeNote(PINS + clientId, pin).catch(() => deleteNote(PINS_ARE_COMPLETE).catch(() => {}));

/** Makes a release the one that new pages get. The last write does that, so a worker may be stopped at any step. */
export async function makeCurrent(release: Release): Promise<void> {
  if (JSON.stringify(release) === JSON.stringify(await readNote(CURRENT))) return;
  const old = await currentRelease();
  if (Object.keys(old.keys).length && !(await readNote(PINS_ARE_COMPLETE))) {
    // Any page may have had a file of the old release.
    for (const { id } of (await worker.clients?.matchAll({ type: 'all' })) ?? []) {
      await writeNote(PINS + id, { sources: {}, release: old, ...(await readPin(id)) });
    }
  }
  await writeNote(PINS_ARE_COMPLETE, true);
  await writeNote(CURRENT, release);
}

/**
 * Deletes the pins of pages that have gone, and each file that is neither current nor pinned. Of a file that
 * `isResumable`, the latest download stays, for the next job to go on from. The job lock must be held.
 */
export async function freeUnused(isResumable: (key: string) => boolean): Promise<void> {
  const used = new Set(Object.values((await currentRelease()).keys));
  const retired = new Set<string>();
  for (const key of await keysIn(NOTE_CACHE)) {
    if (!key.startsWith(OWN_KEYS + PINS)) continue;
    const clientId = key.slice((OWN_KEYS + PINS).length);
    // Only a service worker can tell that a page has gone.
    const isLive = !worker.clients || !!(await worker.clients.get(clientId));
    const pinned = Object.values((await readPin(clientId))?.release?.keys ?? {});
    for (const each of pinned) (isLive ? used : retired).add(each);
    if (!isLive) await deleteNote(PINS + clientId);
  }
  const unused = (await keysIn(FILE_CACHE)).filter((key) => !used.has(key));
  const resumable = unused.filter((key) => !retired.has(key) && isResumable(key));
  // A cache lists its keys in the order of their writing, so the map keeps each URL's latest.
  const kept = new Set(new Map(resumable.map((key) => [urlOfKey(key), key])).values());
  // While two versions of the worker exist, the active one may be from before there were releases.
  const { installing, waiting } = worker.registration ?? {};
  const mayBeInUseByOldWorker = (key: string): boolean =>
    !!(installing ?? waiting) && urlOfKey(key) === key;
  await deleteFrom(
    FILE_CACHE,
    unused.filter((key) => !kept.has(key) && !mayBeInUseByOldWorker(key)),
  );
}
