// Changes to the cached files. The worker may be stopped between any two steps.
import { delay } from '../warmup/util/clock.js';
import { CACHE_NAMES, FILE_CACHE, matchIn, MOVING, NOTES, PROGRESS_CACHE } from './files.js';
import { readNote, SERVING_LOCK, writeNote } from './files.js';

const POLL_MS = 100;
/** How long a file is kept after the last call that named it. */
const FILE_LIFE_MS = 30 * 86_400_000;
const NAMED = 'named';

export async function deleteFrom(cacheName: string, urls: Iterable<string>): Promise<void> {
  const cache = await caches.open(cacheName);
  for (const url of urls) await cache.delete(url, { ignoreVary: true });
}

/**
 * Has the downloads among these files replace the old copies, all at once. The Cache API has no
 * transaction, so what does that is the one write of a note.
 */
export async function replaceFiles(urls: string[], budget: AbortSignal): Promise<void> {
  const downloads = await Promise.all(urls.map((url) => matchIn(PROGRESS_CACHE, url)));
  if (!downloads.some(Boolean)) return;
  const replace = (lock: Lock | null): Promise<true> | null =>
    lock && writeNote(MOVING, urls).then(() => true);
  // A request that waited for the lock would come between two files of one page's model.
  while (!(await navigator.locks.request(SERVING_LOCK, { ifAvailable: true }, replace))) {
    budget.throwIfAborted();
    await delay(POLL_MS);
  }
  await finishMoving();
}

/** Until this has succeeded, nothing may be downloaded. */
export async function finishMoving(): Promise<void> {
  const cache = await caches.open(FILE_CACHE);
  for (const url of (await readNote<string[]>(MOVING)) ?? []) {
    const download = await matchIn(PROGRESS_CACHE, url);
    if (!download) continue;
    await deleteFrom(FILE_CACHE, [url]);
    await cache.put(url, download);
    await deleteFrom(PROGRESS_CACHE, [url]);
  }
  await deleteFrom(PROGRESS_CACHE, [NOTES + MOVING]);
}

/** Notes which files a call has named. If it `mayFree`, frees those that none has for a long time. */
export async function keepOnly(named: Set<string>, mayFree: boolean): Promise<void> {
  const before = (await readNote<Record<string, number>>(NAMED)) ?? {};
  const namedAt: typeof before = {};
  for (const name of CACHE_NAMES) {
    for (const { url } of await (await caches.open(name)).keys()) {
      if (url.startsWith(NOTES)) continue;
      const at = (!named.has(url) && before[url]) || Date.now();
      if (mayFree && Date.now() - at > FILE_LIFE_MS) await deleteFrom(name, [url]);
      else namedAt[url] = at;
    }
  }
  await writeNote(NAMED, namedAt);
}
