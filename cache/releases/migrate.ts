// Before there were releases, a worker cached each file under its URL, and swapped files in place. This takes
// what such a worker has left into a release, without copying or downloading it.
import { deleteFrom, deleteNote, FILE_CACHE, keysIn, matchIn, NOTE_CACHE } from '../files.js';
import { OWN_KEYS, readNote } from '../files.js';
import { shardUrl } from '../weights.js';
import { checkShards, checkFile } from './check.js';
import { copyAt, releaseOf, type Release } from './release.js';

/** The files of one job were noted within this time of each other. */
const SAME_JOB_MS = 60_000;

const isUnkeyed = (key: string): boolean => !key.startsWith(OWN_KEYS);

/** Such a worker listed a new model's files in a note, and then moved them from one cache to the other. */
async function finishSwap(): Promise<void> {
  const cache = await caches.open(FILE_CACHE);
  for (const url of (await readNote<string[]>('moving')) ?? []) {
    const download = await matchIn(NOTE_CACHE, url);
    if (download) await cache.put(url, download);
  }
  const downloads = (await keysIn(NOTE_CACHE)).filter(isUnkeyed);
  if (!downloads.length) return;
  await deleteNote('moving');
  await deleteFrom(NOTE_CACHE, downloads);
}

/** Gives the release with each sound file and model added that is cached under its URL, and is new to it. */
export async function adoptUnkeyedFiles(release: Release): Promise<Release> {
  await finishSwap();
  const urls = (await keysIn(FILE_CACHE)).filter((key) => isUnkeyed(key) && !release.keys[key]);
  const namedAt = (await readNote<Record<string, number>>('named')) ?? {};
  const lastJobAt = Math.max(...Object.values(namedAt));
  const copyOf = async (url: string): Promise<Response> => (await copyAt(url))!;

  const entries: Release['entries'] = {};
  const allShards = new Set<string>();
  for (const url of urls) {
    try {
      const groups = await checkFile(url, await copyOf(url));
      const urlOf = (path: string): string => shardUrl(path, new URL(url)).href;
      const shards = groups.flatMap(({ paths }) => paths.map(urlOf));
      for (const shard of shards) allShards.add(shard);
      // The release has its own copy of a shard, which may be of another version.
      if (shards.some((shard) => release.keys[shard])) continue;
      await checkShards(groups, urlOf, copyOf);
      const isUnnamed = namedAt[url] < lastJobAt - SAME_JOB_MS;
      entries[url] = { shards, ...(isUnnamed && { unnamedSince: namedAt[url] }) };
    } catch {
      // A file that is unsound, or a model that is not whole, is left out, and downloaded again.
    }
  }
  for (const shard of allShards) delete entries[shard];
  const keys = Object.fromEntries(urls.map((url) => [url, url]));
  return releaseOf({ ...entries, ...release.entries }, { ...keys, ...release.keys });
}
