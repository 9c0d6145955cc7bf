import { FILE_CACHE, matchIn } from './files.js';
import { loadManifest } from './load.js';
import type { Manifest } from '../warmup/manifest.js';

/** Loads a manifest from the network and into our cache, or when offline, from that cache. */
export async function cachedManifest(url: string, signal: AbortSignal): Promise<Manifest> {
  let fetched: Response | undefined;
  const manifest = await loadManifest(url, () =>
    fetch(url, { cache: 'no-cache', signal }).then(
      (response) => (fetched = response).clone(),
      async (error) => (await matchIn(FILE_CACHE, url)) ?? Promise.reject(error),
    ),
  );
  try {
    if (fetched) await (await caches.open(FILE_CACHE)).put(url, fetched);
  } catch {
    // The replay does not need the copy, so a cache that refuses it is no failure.
  }
  return manifest;
}
