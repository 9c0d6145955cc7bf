// Our two caches, and what is served from them.
import { delay } from '../warmup/util/clock.js';

/** The files that have been checked. */
export const FILE_CACHE = 'tfjs-warmup';
/** Downloads that wait for the rest of their model, and our notes. */
export const PROGRESS_CACHE = 'tfjs-warmup-progress';
/** An `activate` handler that deletes unknown caches must keep these. */
export const CACHE_NAMES: readonly string[] = [FILE_CACHE, PROGRESS_CACHE];

/** A note's name is never fetched. It only has to be a URL that the cache takes. */
export const NOTES = 'https://tfjs-warmup.invalid/';
/** The note that lists the downloads which have replaced their files, and have yet to move there. */
export const MOVING = 'moving';

/** Held for a while after each file that is served, since a page asks for a model's files in turn. */
export const SERVING_LOCK = 'tfjs-warmup-serving';
const SERVING_MS = 2000;

/** The Cache API takes no other scheme, such as that of an extension's own files. */
export const isHttp = ({ protocol }: { protocol: string }): boolean => protocol.startsWith('http');

/** Gives nothing where the Cache API is missing or forbidden. */
export const matchIn = async (
  cacheName: string,
  request: Request | string,
): Promise<Response | undefined> =>
  globalThis.caches?.match(request, { cacheName, ignoreVary: true }).catch(() => undefined);

export const readNote = async <T>(name: string): Promise<T | undefined> =>
  (await matchIn(PROGRESS_CACHE, NOTES + name))?.json();

export async function writeNote(name: string, value: unknown): Promise<void> {
  const cache = await globalThis.caches?.open(PROGRESS_CACHE);
  await cache?.put(NOTES + name, new Response(JSON.stringify(value)));
}

export async function deleteFiles(): Promise<void> {
  for (const name of CACHE_NAMES) await globalThis.caches?.delete(name);
}

/** The copy of a file that counts. */
export async function heldCopy(request: Request): Promise<Response | undefined> {
  const isMoving = (await readNote<string[]>(MOVING))?.includes(request.url);
  return (isMoving && (await matchIn(PROGRESS_CACHE, request))) || matchIn(FILE_CACHE, request);
}

/**
 * Answers from the files that `prewarm` cached, and otherwise from the network. It takes a fetch
 * event, and is also a Workbox route handler.
 */
export async function serveCached({ request }: { request: Request }): Promise<Response> {
  const held = await new Promise<Response | undefined>((resolve) => {
    const serve = async (): Promise<void> => {
      const copy = await heldCopy(request);
      resolve(copy);
      if (copy) await delay(SERVING_MS);
    };
    navigator.locks
      .request(SERVING_LOCK, { mode: 'shared' }, serve)
      .catch(() => resolve(undefined));
  });
  return held ?? fetch(request);
}
