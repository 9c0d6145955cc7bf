// A release is a set of files that were seen on the server together. Each file is stored under a key of its
// own and never changed, so several releases can stand side by side, and share the files that are the same.
import { FILE_CACHE, matchIn, OWN_KEYS } from '../files.js';

/** A file that a job listed. */
export interface Entry {
  /** The URLs of its weights, if it is a model's JSON. */
  shards: string[];
  /** Since when the latest job has not named it. Nothing revalidates it any more. */
  unnamedSince?: number;
}

export interface Release {
  /** By URL. */
  entries: Record<string, Entry>;
  /** For the URL of each entry and shard, the key of its copy in the file cache. */
  keys: Record<string, string>;
}

export const NO_FILES: Release = { entries: {}, keys: {} };

const FILE_KEYS = `${OWN_KEYS}files/`;

/** Stores a file under a new key, and gives that key. */
export async function storeCopy(url: string, file: Response): Promise<string> {
  const key = `${FILE_KEYS}${crypto.randomUUID()}/${url}`;
  await (await caches.open(FILE_CACHE)).put(key, file);
  return key;
}

/** Before there were releases, a file's key was its URL. */
export const urlOfKey = (key: string): string =>
  key.startsWith(FILE_KEYS) ? key.slice(key.indexOf('/', FILE_KEYS.length) + 1) : key;

export const copyAt = async (key: string | undefined): Promise<Response | undefined> =>
  key ? matchIn(FILE_CACHE, key) : undefined;

export const urlsOf = (url: string, { shards }: Entry): string[] => [url, ...shards];

/** The release of these entries, with only the keys that they need. */
export function releaseOf(entries: Release['entries'], keys: Release['keys']): Release {
  const urls = Object.entries(entries).flatMap(([url, entry]) => urlsOf(url, entry));
  return { entries, keys: Object.fromEntries(urls.map((url) => [url, keys[url]])) };
}
