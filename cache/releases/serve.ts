// Answers a page's requests, so that all the cached files that it ever gets are of one release.
import {
  currentRelease,
  freeUnused,
  JOB_LOCK,
  locked,
  readPin,
  writePin,
  type Pin,
} from './pins.js';
import { rangeOf } from './range.js';
import { copyAt, type Release } from './release.js';

/** How many JSON files from the network a pin remembers. A page may poll an API through the same route. */
const MAX_SOURCES = 256;

/** The part of a `FetchEvent` that we use. */
interface Fetch {
  request: Request;
  clientId?: string;
  waitUntil?(work: Promise<unknown>): void;
}

interface Choice {
  /** The key of the cached copy, if this page may have it. */
  key?: string;
  /** Whether that copy is only for when the network fails. */
  isFallback?: boolean;
  /** Whether the file is a model's JSON. */
  hasShards?: boolean;
}

/** Whether a page that has had files of `pinned` could just as well have had them from `current`. */
const isPartOf = (pinned: Release, current: Release): boolean =>
  Object.entries(pinned.keys).every(([url, key]) => current.keys[url] === key);

function choose(url: string, { entries, keys }: Release, sources: Pin['sources']): Choice {
  // The entries that have this URL: the file itself, or the JSON of each model whose shard it is.
  const heads = Object.keys(entries).filter((it) => it === url || entries[it].shards.includes(url));
  const modelSources = heads.flatMap((head) => (head === url ? [] : (sources[head] ?? [])));
  if (modelSources.includes('network')) return {};
  const isUnnamed = heads.every((head) => entries[head].unnamedSince);
  return {
    key: keys[url],
    // No job renews such a file, so the network comes first, unless its model's JSON came from the cache.
    isFallback: isUnnamed && !modelSources.length,
    hasShards: !!entries[url]?.shards.length,
  };
}

/** Finds the page's copy of a file, and pins the page to the release that has it. */
function chooseFor(url: string, event: Fetch, clientId?: string): Promise<Choice> {
  return locked(async () => {
    const pin = (clientId && (await readPin(clientId))) || { sources: {} };
    if (pin.release?.keys[url]) return choose(url, pin.release, pin.sources);
    const release = await currentRelease();
    if (!release.keys[url] || (pin.release && !isPartOf(pin.release, release))) return {};
    if (clientId) {
      await writePin(clientId, { ...pin, release });
      tidy(event);
    }
    return choose(url, release, pin.sources);
  });
}

/** A new page is a good time to forget those that have gone, since the site may seldom call `prewarm`. */
function tidy(event: Fetch): void {
  // Every unfinished download is kept, for the next job to go on from.
  const free = (lock: Lock | null): unknown => lock && locked(() => freeUnused(() => true));
  const tidying = navigator.locks.request(JOB_LOCK, { ifAvailable: true }, free).catch(() => {});
  event.waitUntil?.(tidying);
}

function noteSource(clientId: string, url: string, source: 'network' | 'cache'): Promise<void> {
  return locked(async () => {
    const pin = await readPin(clientId);
    if (pin?.sources[url] === source) return;
    const sources = Object.entries({ ...pin?.sources, [url]: source }).slice(-MAX_SOURCES);
    await writePin(clientId, { ...pin, sources: Object.fromEntries(sources) });
  });
}

/**
 * Answers from the files that `prewarm` cached, and otherwise from the network. It takes a fetch event, and
 * is also a Workbox route handler. Given only a request, it knows no page, and serves the current release.
 */
export async function serveCached(given: Fetch & { event?: object }): Promise<Response> {
  const { request } = given;
  if (request.method !== 'GET') return fetch(request);
  const event = (given.event ?? given) as Fetch;
  // A navigation's `clientId` is that of the page that it leaves.
  const clientId = request.mode === 'navigate' ? undefined : event.clientId;
  const [url] = request.url.split('#');
  const wantsNetwork = request.cache === 'reload' || request.cache === 'no-store';
  const { key, isFallback, hasShards } =
    (await attempt(() => chooseFor(url, event, clientId))) ?? {};
  const copy = wantsNetwork ? undefined : await copyAt(key);

  let fetched: Response | undefined;
  if (!copy) fetched = await fetch(request);
  else if (isFallback) {
    fetched = await fetch(request).then(
      (it) => (it.ok ? it : undefined),
      () => undefined,
    );
  }

  // A file that is not cached yet may turn out to be a model, and its shards be cached before they are asked for.
  const mayBeModel = key ? hasShards : /json$/.test(new URL(url).pathname);
  if (clientId && mayBeModel && (!fetched || fetched.ok)) {
    await attempt(() => noteSource(clientId, url, fetched ? 'network' : 'cache'));
  }
  const range = request.headers.get('range');
  return fetched ?? (range ? rangeOf(copy!, range) : copy!);
}

/** Where storage is missing or forbidden, the network still answers. */
async function attempt<T>(work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch {
    return undefined;
  }
}
