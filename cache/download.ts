import { heldCopy, matchIn, PROGRESS_CACHE } from './files.js';
import { checkStatus } from './load.js';

/** Past the time budget, a download that brings nothing for this long is given up. */
const STALL_MS = 5000;

/** A file did not arrive, or could not be stored. That says nothing about those that did. */
export class DownloadError extends Error {
  constructor(
    override readonly cause: Error,
    /** Whether the server was not reached at all. */
    readonly isOffline: boolean,
  ) {
    super(cause.message);
  }
}

/** What the server says that a file's version is, if it says. */
export function versionOf({ headers }: Response): string | undefined {
  const changedAt = headers.get('last-modified');
  return headers.get('etag') ?? (changedAt ? changedAt + headers.get('content-length') : undefined);
}

/**
 * Gives the file that the server has now. That is downloaded into the progress cache, unless we have
 * it already. It goes on after `budget` ends for as long as bytes come, or else a file that takes
 * longer than one budget would start afresh in every call and never arrive.
 */
export async function download(
  url: string,
  mode: 'no-cache' | 'reload',
  budget: AbortSignal,
): Promise<Response> {
  const controller = new AbortController();
  let moved = true;
  const watch = setInterval(() => {
    if (budget.aborted && !moved) controller.abort();
    moved = false;
  }, STALL_MS);
  let response: Response | undefined;
  try {
    response = await fetch(url, { cache: mode, signal: controller.signal });
    checkStatus(response);
    const version = mode === 'no-cache' && versionOf(response);
    const known = (await matchIn(PROGRESS_CACHE, url)) ?? (await heldCopy(new Request(url)));
    if (known && version && version === versionOf(known)) return known;
    const watched = new TransformStream<Uint8Array>({
      transform(chunk, output) {
        moved = true;
        output.enqueue(chunk);
      },
    });
    const cache = await caches.open(PROGRESS_CACHE);
    await cache.put(url, new Response(response.body!.pipeThrough(watched), response));
    return (await cache.match(url, { ignoreVary: true }))!;
  } catch (cause) {
    throw new DownloadError(cause as Error, !response);
  } finally {
    clearInterval(watch);
    controller.abort();
  }
}
