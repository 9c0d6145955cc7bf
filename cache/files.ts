// Reads and writes our two caches in the Cache API: one for files, and one for notes, which are
// small JSON values.

export const FILE_CACHE = 'tfjs-warmup';
export const NOTE_CACHE = 'tfjs-warmup-progress';
/** The names of our caches. An `activate` handler that deletes unknown caches must keep them. */
export const CACHE_NAMES: readonly string[] = [FILE_CACHE, NOTE_CACHE];

/**
 * The prefix of the cache keys that we make up. They are never fetched, but the Cache API takes
 * only URLs.
 */
export const OWN_KEYS = 'https://tfjs-warmup.invalid/';

/**
 * Looks up a cached response. Gives `undefined` also where the Cache API is missing or forbidden.
 */
export const matchIn = async (cacheName: string, key: string): Promise<Response | undefined> =>
  globalThis.caches?.match(key, { cacheName, ignoreVary: true }).catch(() => undefined);

export const keysIn = async (cacheName: string): Promise<string[]> =>
  (await (await caches.open(cacheName)).keys()).map(({ url }) => url);

export async function deleteFrom(cacheName: string, keys: Iterable<string>): Promise<void> {
  const cache = await caches.open(cacheName);
  for (const key of keys) await cache.delete(key, { ignoreVary: true });
}

export const readNote = async <T>(name: string): Promise<T | undefined> =>
  (await matchIn(NOTE_CACHE, OWN_KEYS + name))?.json();

/**
 * Stores a note. The write is atomic, since the Cache API replaces an entry whole or not at all.
 */
export async function writeNote(name: string, value: unknown): Promise<void> {
  const cache = await globalThis.caches?.open(NOTE_CACHE);
  await cache?.put(OWN_KEYS + name, new Response(JSON.stringify(value)));
}

export const deleteNote = (name: string): Promise<void> =>
  deleteFrom(NOTE_CACHE, [OWN_KEYS + name]);

export async function deleteFiles(): Promise<void> {
  // The notes go first, so that no release is left that lacks its files.
  for (const name of [NOTE_CACHE, FILE_CACHE]) await globalThis.caches?.delete(name);
}
