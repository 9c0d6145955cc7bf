import { hash } from './hash.js';
import { loadManifest } from './load.js';
import type { Environment, Manifest } from './manifest.js';

/** The files that have been checked. Only these are served. */
export const FILE_CACHE = 'tfjs-warmup';
/** Work under way: how far each replay got, and downloads that have not been checked yet. */
export const PROGRESS_CACHE = 'tfjs-warmup-progress';
/** A browser evicts shaders from its cache without saying so, so a replay counts for one day. */
const MARK_LIFE_MS = 86_400_000;

/** The Cache API takes no other scheme, such as that of an extension's own files. */
export const isHttp = ({ protocol }: { protocol: string }): boolean => protocol.startsWith('http');

/** Gives nothing where the Cache API is missing or forbidden. */
async function optionalCache(name: string): Promise<Cache | undefined> {
  try {
    return await caches.open(name);
  } catch {
    return undefined;
  }
}

/**
 * Loads a manifest from our cache, or else from the network and, if it can, into the cache. One
 * that is not current leaves the cache, since the app may ship a new one at the same URL.
 */
export async function cachedManifest(
  url: string | URL,
  signal: AbortSignal,
  isCurrent: (environment: Environment) => boolean,
): Promise<Manifest> {
  const cache = await optionalCache(FILE_CACHE);
  let fetched: Response | undefined;
  const get = async (): Promise<Response> =>
    (await cache?.match(url)) ?? (fetched = await fetch(url, { signal })).clone();
  try {
    const manifest = await loadManifest(url, get);
    if (!isCurrent(manifest.environment)) {
      const wasCached = await cache?.delete(url);
      return wasCached && !fetched ? cachedManifest(url, signal, isCurrent) : manifest;
    }
    // The replay does not need the copy, so a cache that refuses it is no failure.
    if (fetched) await cache?.put(url, fetched).catch(() => {});
    return manifest;
  } catch (error) {
    await cache?.delete(url);
    throw error;
  }
}

/** By the hash of a job: how many programs are done, and when the last one was. */
type Marks = Record<string, [done: number, at: number]>;

/** How far recent calls got with the job that `job` describes, and a way to note how far this one has. */
export async function progressOf(
  job: string,
): Promise<{ done: number; save(done: number): Promise<void> }> {
  const cache = await optionalCache(PROGRESS_CACHE);
  // The name is never fetched. It only has to be a URL that the cache takes.
  const name = 'https://tfjs-warmup.invalid';
  const marks: Marks = (await (await cache?.match(name))?.json()) ?? {};
  for (const key in marks) {
    if (Math.abs(Date.now() - marks[key][1]) > MARK_LIFE_MS) delete marks[key];
  }
  const key = hash(job);
  return {
    done: marks[key]?.[0] ?? 0,
    async save(done) {
      marks[key] = [done, Date.now()];
      await cache?.put(name, new Response(JSON.stringify(marks)));
    },
  };
}

export async function deleteFiles(): Promise<void> {
  for (const name of [FILE_CACHE, PROGRESS_CACHE]) await globalThis.caches?.delete(name);
}

/**
 * Answers from the files that `prewarm` cached, and otherwise from the network. It takes a fetch
 * event, and is also a Workbox route handler.
 */
export async function serveCached({ request }: { request: Request }): Promise<Response> {
  const options = { cacheName: FILE_CACHE, ignoreVary: true };
  return (await globalThis.caches?.match(request, options).catch(() => {})) ?? fetch(request);
}
