import { hash } from './hash.js';
import { decodeJson } from './load.js';

const FILE_CACHE = 'tfjs-warmup';
const PROGRESS_CACHE = 'tfjs-warmup-progress';

interface ModelJson {
  weightsManifest?: { paths: string[] }[];
}

/** Gives the file from our cache, downloading it into there first if it is not there yet. */
export async function cachedFile(url: string | URL, signal: AbortSignal): Promise<Response> {
  const cache = await caches.open(FILE_CACHE);
  if (!(await cache.match(url))) {
    const response = await fetch(url, { signal });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    await cache.put(url, response);
  }
  return (await cache.match(url))!;
}

/** Caches a file, and gives the URLs of the weight shards that it names if it is a model's JSON. */
export async function cacheFile(url: URL, signal: AbortSignal): Promise<URL[]> {
  const response = await cachedFile(url, signal);
  if (!/json$/.test(url.pathname) && !/json/.test(response.headers.get('content-type')!)) return [];
  let json: ModelJson | null;
  try {
    json = decodeJson(new Uint8Array(await response.arrayBuffer())) as ModelJson | null;
  } catch (error) {
    // A server's error page under the model's name must not be served for ever.
    await forgetFile(url);
    throw error;
  }
  // TF.js asks for each shard with the query of the model's own URL.
  const paths = json?.weightsManifest?.flatMap((group) => group.paths) ?? [];
  return paths.map((path) => new URL(path + url.search, url));
}

export async function forgetFile(url: string | URL): Promise<void> {
  await (await caches.open(FILE_CACHE)).delete(url);
}

/** How far earlier calls got with the job that `job` describes, and a way to note how far this one has. */
export async function progressOf(
  job: string,
): Promise<{ done: number; save(done: number): Promise<void> }> {
  const cache = await caches.open(PROGRESS_CACHE);
  const name = `/${hash(job)}`;
  const done = Number(await (await cache.match(name))?.text()) || 0;
  return { done, save: (count) => cache.put(name, new Response(`${count}`)) };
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
  return (await caches.match(request, options).catch(() => undefined)) ?? fetch(request);
}
