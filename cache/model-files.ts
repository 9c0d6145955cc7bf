// A model's JSON and its shards are checked together, and replaced together or not at all.
import { download, DownloadError, versionOf } from './download.js';
import { FILE_CACHE, heldCopy, PROGRESS_CACHE } from './files.js';
import { decodeJson } from './json.js';
import { deleteFrom, finishMoving, replaceFiles } from './replace-files.js';
import { bytesNeeded, shardUrl, type ModelJson, type WeightGroup } from './weights.js';

/** A server's error is short. A vocabulary that has the word "error" is not. */
const ERROR_BYTES = 1024;

/** What the files of one call share. */
export interface FileJob {
  signal: AbortSignal;
  /** The URLs that have been met. A model's shard must not come back as a plain file. */
  named: Set<string>;
  cached: Set<string>;
  isOffline?: boolean;
}

/** Gives a model's groups of weights, and none for another file. Throws for a server's error. */
async function weightGroups({ pathname }: URL, file: Blob): Promise<WeightGroup[]> {
  // A shard that is listed without its model has no size to check, but it is never a page.
  if (/html/.test(file.type) && /\.bin$/.test(pathname)) throw new Error('it is a page');
  if (!/json/.test(file.type) && !/json$/.test(pathname)) return [];
  const json = Object(decodeJson(new Uint8Array(await file.arrayBuffer()))) as ModelJson;
  // TF.js takes JSON with either field for a model.
  if (json.modelTopology || json.weightsManifest) return json.weightsManifest ?? [];
  const isError = file.size < ERROR_BYTES && ('error' in json || 'message' in json);
  if (isError || /\/model\.json$/.test(pathname)) throw new Error('it is not a model');
  return [];
}

/** Reads and checks a file and, if it is a model's JSON, its shards. Each of their URLs joins `urls`. */
async function check(
  url: URL,
  urls: Set<string>,
  get: (url: string) => Promise<Response | undefined>,
): Promise<void> {
  const read = async (href: string): Promise<Blob> => (await get(href))!.blob();
  urls.add(url.href);
  const groups = await weightGroups(url, await read(url.href));
  const shardsOf = ({ paths }: WeightGroup): string[] => paths.map((at) => shardUrl(at, url).href);
  for (const shard of groups.flatMap(shardsOf)) urls.add(shard);
  for (const group of groups) {
    const shards: Blob[] = [];
    for (const shard of shardsOf(group)) shards.push(await read(shard));
    // An error page can be longer than a small shard, so only the exact size will do.
    const data = new Blob(shards);
    const needed = await bytesNeeded(group, data);
    if (data.size !== needed) {
      throw new Error(`${group.paths} has ${data.size} bytes, not ${needed}`);
    }
  }
}

/** Downloads what has changed. Files that fail the check are fetched once more, past the HTTP cache. */
async function update(url: URL, job: FileJob, mode: 'no-cache' | 'reload'): Promise<Set<string>> {
  const urls = new Set<string>();
  const versions = new Map<string, string | undefined>();
  try {
    await check(url, urls, async (href) => {
      const file = await download(href, mode, job.signal);
      versions.set(href, versionOf(file));
      return file;
    });
    // The site may have shipped another model since the first of them came.
    for (const [href, version] of [...versions].slice(0, -1)) {
      if (version && version !== versionOf(await download(href, 'no-cache', job.signal))) {
        throw new Error('it changed during the download');
      }
    }
    return urls;
  } catch (error) {
    const canResume = error instanceof DownloadError && error.cause.name !== 'QuotaExceededError';
    if (!canResume) await deleteFrom(PROGRESS_CACHE, urls);
    if (error instanceof DownloadError || mode === 'reload') throw error;
    return update(url, job, 'reload');
  } finally {
    for (const href of urls) job.named.add(href);
  }
}

/** Brings a file, and a model's shards, up to date. Where that fails, sound old copies stay. */
export async function cacheFiles(url: URL, job: FileJob): Promise<void> {
  job.signal.throwIfAborted();
  let urls = new Set<string>();
  try {
    await finishMoving();
    urls = await update(url, job, 'no-cache');
    await replaceFiles([...urls], job.signal);
  } catch (error) {
    const isOffline = error instanceof DownloadError && error.isOffline;
    job.isOffline ||= isOffline;
    urls.clear();
    await check(url, urls, (href) => heldCopy(new Request(href))).catch(async () => {
      await deleteFrom(FILE_CACHE, urls);
      urls.clear();
    });
    if (!isOffline || !urls.size) throw error;
  } finally {
    for (const href of urls) for (const set of [job.named, job.cached]) set.add(href);
  }
}
