// Brings the cached files up to date. Either all the cached files of a job move to a new release, or none does.
import { FILE_CACHE, keysIn } from '../files.js';
import { FileError } from './check.js';
import { Draft } from './draft.js';
import { adoptUnkeyedFiles } from './migrate.js';
import { currentRelease, freeUnused, locked, makeCurrent } from './pins.js';
import { copyAt, releaseOf, storeCopy, urlOfKey, urlsOf, type Release } from './release.js';
import { haveSameBytes } from './same-bytes.js';
import type { Server } from './server.js';

/** A deploy in the middle of a pass spoils it, and the next one then sees the new files. A third allows for two. */
const MAX_PASSES = 3;
/** How long a file stays, for use offline, after the last job that named it. */
const UNNAMED_LIFE_MS = 30 * 86_400_000;

export interface Outcome {
  /** The URLs of the job's files and shards that are in the current release. */
  cached: string[];
  failures: Error[];
}

/** What one pass came to. It has no release if a file that is cached could not be renewed. */
interface Pass {
  release?: Release;
  failures: FileError[];
}

/** Asks the server for the listed files, and for any other cached model that shares a changed file with them. */
async function pass(draft: Draft, old: Release, listed: string[]): Promise<Pass> {
  const entries = { ...old.entries };
  const failures = new Map<string, FileError>();
  const renewed = new Set<string>();
  const renew = async (url: string): Promise<void> => {
    try {
      entries[url] = { ...old.entries[url], ...(await draft.entryFor(url)) };
      for (const each of urlsOf(url, entries[url])) renewed.add(each);
    } catch (error) {
      const { message } = error as Error;
      failures.set(
        url,
        error instanceof FileError ? error : new FileError(url, message, 'unsound'),
      );
    }
  };
  const hasChanged = (url: string): boolean =>
    renewed.has(url) && draft.keys[url] !== old.keys[url];
  const asked = new Set<string>();
  for (let urls = listed; urls.length;) {
    for (const url of urls) asked.add(url);
    await Promise.all(urls.map(renew));
    urls = Object.keys(old.entries).filter(
      (url) => !asked.has(url) && urlsOf(url, old.entries[url]).some(hasChanged),
    );
  }

  for (const [url, { kind }] of failures) {
    // A shard that is also listed by itself has passed its model's check, which is the better judge.
    const passedAsShard = renewed.has(url);
    // A model that the job does not list, and that the server no longer offers, is dropped.
    const isWithdrawn = !listed.includes(url) && kind === 'refused';
    if (!passedAsShard && !isWithdrawn) continue;
    failures.delete(url);
    delete entries[url];
  }
  const result: Pass = { failures: [...failures.values()] };
  if ([...failures.keys()].some((url) => url in old.keys)) return result;
  // A listed shard belongs to its model's entry, and has none of its own.
  for (const [url, { shards }] of Object.entries(entries)) {
    if (!failures.has(url)) for (const shard of shards) if (asked.has(shard)) delete entries[shard];
  }

  const urls = [...renewed];
  const isChange = urls.some(hasChanged);
  if (isChange && urls.length > 1 && !(await draft.isStillTrue(urls))) {
    throw new FileError(listed.join(', '), 'it changed during the download', 'unsound');
  }
  const keys = { ...old.keys };
  for (const url of urls) {
    // A worker from before there were releases may still swap a file that is under its URL.
    keys[url] = isChange && draft.keys[url] === url ? await duplicate(url) : draft.keys[url];
  }
  return { ...result, release: releaseOf(entries, keys) };
}

const duplicate = async (url: string): Promise<string> => storeCopy(url, (await copyAt(url))!);

/** Notes which entries the job no longer names. With `mayFree`, leaves out those that none has for a long time. */
function withUnnamedAged({ entries, keys }: Release, named: string[], mayFree: boolean): Release {
  const kept = Object.entries(entries).flatMap(([url, { shards, unnamedSince = Date.now() }]) => {
    if (named.includes(url)) return [[url, { shards }]];
    const isExpired = mayFree && Date.now() - unnamedSince > UNNAMED_LIFE_MS;
    return isExpired ? [] : [[url, { shards, unnamedSince }]];
  });
  return releaseOf(Object.fromEntries(kept), keys);
}

const adoptedRelease = (): Promise<Release> =>
  locked(async () => adoptUnkeyedFiles(await currentRelease()));

/** `manifest` is the URL of the job's manifest, which `keepManifest` caches. The job lock must be held. */
export async function updateFiles(
  listed: string[],
  server: Server,
  manifest = '',
): Promise<Outcome> {
  const old = await adoptedRelease();
  const held = new Set(Object.values(old.keys));
  const spare = (await keysIn(FILE_CACHE)).filter((key) => !held.has(key) && urlOfKey(key) !== key);
  const downloads = new Map(spare.map((key) => [urlOfKey(key), key]));

  let result: Pass = { failures: [] };
  for (let count = 0; count < MAX_PASSES; count++) {
    const draft = new Draft(server, old, listed, downloads);
    result = await pass(draft, old, listed).catch((error): Pass => ({ failures: [error] }));
    const unsound = result.failures.filter(({ kind }) => kind === 'unsound');
    if (!unsound.length) break;
    server.distrustsHttpCache = true;
    // An error about several files lists their URLs.
    for (const { url } of unsound) for (const each of url.split(', ')) downloads.delete(each);
  }

  const { failures } = result;
  const isOffline = failures.some(({ kind }) => kind === 'unreachable');
  let release = withUnnamedAged(result.release ?? old, [...listed, manifest], !isOffline);
  await locked(() => makeCurrent(release)).catch((error) => {
    failures.push(new FileError(listed.join(', '), error.message, 'failed', { cause: error }));
    release = old;
  });
  const isFull = failures.some((it) => ((it.cause ?? it) as Error).name === 'QuotaExceededError');
  const resumable = new Set(failures.length && !isFull ? downloads.values() : []);
  await locked(() => freeUnused((key) => resumable.has(key)));

  const cached = listed.flatMap((url) =>
    url in release.keys ? urlsOf(url, release.entries[url] ?? { shards: [] }) : [],
  );
  // Being offline is no failure, so long as every file of the job is cached.
  const isAllCached = listed.every((url) => url in release.keys);
  const isFailure = ({ kind }: FileError): boolean => kind !== 'unreachable' || !isAllCached;
  return { cached: [...new Set(cached)], failures: failures.filter(isFailure) };
}

/** Puts a manifest that has been checked into the current release, unless that has the same one. */
export async function keepManifest(url: string, file: Response): Promise<void> {
  const { entries, keys } = await adoptedRelease();
  const copy = await copyAt(keys[url]);
  if (copy && (await haveSameBytes(copy.body!, file.clone().body!))) return;
  const key = await storeCopy(url, file);
  await locked(async () => {
    await makeCurrent({
      entries: { ...entries, [url]: { shards: [] } },
      keys: { ...keys, [url]: key },
    });
    await freeUnused((each) => urlOfKey(each) !== url);
  });
}
