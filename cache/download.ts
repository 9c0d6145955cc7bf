import { FILE_CACHE, PROGRESS_CACHE } from './files.js';
import { checkStatus } from './load.js';

/** Past the time budget, a download that brings nothing for this long is given up. */
const STALL_MS = 5000;

/**
 * Downloads a file into `cache`. It goes on after `budget` ends for as long as bytes come, or else
 * a file that takes longer than one budget would start afresh in every call and never arrive.
 */
async function download(
  url: URL,
  cache: Cache,
  mode: RequestCache,
  budget: AbortSignal,
): Promise<void> {
  budget.throwIfAborted();
  const controller = new AbortController();
  let moved = true;
  const watch = setInterval(() => {
    if (budget.aborted && !moved) controller.abort();
    moved = false;
  }, STALL_MS);
  try {
    const response = await fetch(url, { cache: mode, signal: controller.signal });
    checkStatus(response);
    const watched = new TransformStream<Uint8Array>({
      transform(chunk, output) {
        moved = true;
        output.enqueue(chunk);
      },
    });
    await cache.put(url, new Response(response.body!.pipeThrough(watched), response));
  } finally {
    clearInterval(watch);
  }
}

/**
 * Caches files that can only be judged together, and gives what `check` makes of them. Downloads
 * wait in the progress cache until it has passed them. Files that fail it are dropped, wherever
 * they came from, and fetched once more, past the browser's HTTP cache.
 */
export async function cacheChecked<T>(
  urls: URL[],
  check: (files: Blob[]) => Promise<T>,
  budget: AbortSignal,
  mode: RequestCache = 'default',
): Promise<T> {
  const served = await caches.open(FILE_CACHE);
  const waiting = await caches.open(PROGRESS_CACHE);
  const files: Blob[] = [];
  for (const url of urls) {
    const find = async (): Promise<Response | undefined> =>
      (await served.match(url)) ?? waiting.match(url);
    if (!(await find())) await download(url, waiting, mode, budget);
    files.push(await (await find())!.blob());
  }

  let result: T;
  try {
    result = await check(files);
  } catch (error) {
    for (const url of urls) for (const cache of [served, waiting]) await cache.delete(url);
    if (mode === 'reload') throw error;
    return cacheChecked(urls, check, budget, 'reload');
  }
  for (const url of urls) {
    const response = await waiting.match(url);
    if (response) await served.put(url, response);
    await waiting.delete(url);
  }
  return result;
}
