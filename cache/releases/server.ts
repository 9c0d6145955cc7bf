// Asks the server whether a cached copy is still its file, and downloads those that are not.
import { FileError } from './check.js';
import { limitedTo } from './limit.js';
import { copyAt, storeCopy } from './release.js';
import { haveSameBytes } from './same-bytes.js';

/** Past the time budget, requests that have brought nothing for this long are given up. */
const STALL_MS = 5000;
/** A comparison keeps one chunk in memory, so a large model's can all run side by side. */
const MAX_COMPARISONS = 128;
/** A browser may keep a whole download in memory until it is stored. A second one keeps the line busy meanwhile. */
const MAX_DOWNLOADS = 2;
/** `Last-Modified` counts whole seconds, so it may miss a change that came this soon after it. */
const DATE_STEP_MS = 1000;

/** What the server says that a file's version is, if it says. */
function validatorOf({ headers }: Response): string | undefined {
  const changedAt = headers.get('last-modified');
  const isTooFresh = Date.parse(headers.get('date')!) - Date.parse(changedAt!) < DATE_STEP_MS;
  const byDate = changedAt && !isTooFresh ? changedAt + headers.get('content-length') : undefined;
  return headers.get('etag') ?? byDate;
}

/** Another origin would have to allow such a header first. There the browser's own cache sends it. */
function conditionFor(url: string, copy: Response): Record<string, string> | undefined {
  if (!validatorOf(copy) || new URL(url).origin !== location.origin) return undefined;
  const etag = copy.headers.get('etag');
  return etag
    ? { 'if-none-match': etag }
    : { 'if-modified-since': copy.headers.get('last-modified')! };
}

/**
 * The requests of one job. They go on after its time budget for as long as bytes come, or else a file that
 * takes longer than one budget would start afresh in every call, and never arrive.
 */
export class Server {
  /** Set once something unsound has come, which the browser's HTTP cache may then hold too. */
  distrustsHttpCache = false;
  /** The URLs that are being asked for. */
  readonly pending = new Set<string>();
  readonly #stop = new AbortController();
  readonly #comparing = limitedTo(MAX_COMPARISONS);
  readonly #downloading = limitedTo(MAX_DOWNLOADS);
  readonly #watch: ReturnType<typeof setInterval>;
  #hasMoved = true;

  constructor(budget: AbortSignal) {
    this.#watch = setInterval(() => {
      if (budget.aborted && !this.#hasMoved && this.pending.size) this.#stop.abort();
      this.#hasMoved = false;
    }, STALL_MS);
  }

  /** Whether the copy under `key` is what the server has now. */
  stillHas(url: string, key: string): Promise<boolean> {
    return this.#comparing(async () => {
      const copy = await copyAt(key);
      return (
        !!copy &&
        this.#request(url, conditionFor(url, copy), (response, body) => {
          const validator = validatorOf(copy);
          if (response.status === 304 || (validator && validator === validatorOf(response))) {
            return true;
          }
          // Two servers may give one file different validators, so only the bytes can show a change.
          return haveSameBytes(copy.body!, body());
        })
      );
    });
  }

  /** Stores the server's file under a new key, and gives that. */
  download(url: string): Promise<string> {
    return this.#downloading(() =>
      this.#request(url, undefined, (response, body) => {
        const headers = new Headers(response.headers);
        // The cache refuses a `Vary` of `*`, and we never match by headers.
        headers.delete('vary');
        return storeCopy(url, new Response(body(), { headers }));
      }),
    );
  }

  close(): void {
    clearInterval(this.#watch);
    this.#stop.abort();
  }

  async #request<T>(
    url: string,
    headers: Record<string, string> | undefined,
    use: (response: Response, body: () => ReadableStream<Uint8Array>) => T | Promise<T>,
  ): Promise<T> {
    const cache = headers ? 'no-store' : this.distrustsHttpCache ? 'reload' : 'no-cache';
    let response: Response | undefined;
    this.pending.add(url);
    try {
      response = await fetch(url, { cache, headers, signal: this.#stop.signal });
      this.#hasMoved = true;
      const { status, body } = response;
      // Other codes of success, such as 204 and 206, come without the whole file.
      if (status !== 200 && !(status === 304 && headers)) {
        const kind = status >= 400 && status < 500 ? 'refused' : 'failed';
        throw new FileError(url, `the server answered ${status}`, kind);
      }
      return await use(response, () => this.#watched(body!));
    } catch (cause) {
      if (cause instanceof FileError) throw cause;
      throw new FileError(url, (cause as Error).message, response ? 'failed' : 'unreachable', {
        cause,
      });
    } finally {
      this.pending.delete(url);
      response?.body?.cancel().catch(() => {});
    }
  }

  #watched(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
    const transform: TransformerTransformCallback<Uint8Array, Uint8Array> = (chunk, output) => {
      this.#hasMoved = true;
      output.enqueue(chunk);
    };
    return body.pipeThrough(new TransformStream({ transform }));
  }
}
