import { cacheChecked } from '../../cache/download.js';
import { isHttp } from '../../cache/files.js';
import { decodeJson } from '../../cache/json.js';
import { bytesNeeded, shardUrl, type ModelJson, type WeightGroup } from '../../cache/weights.js';

/** A server's error is short. A vocabulary that has the word "error" is not. */
const ERROR_BYTES = 1024;

/** What the files of one call share. */
interface FileJob {
  signal: AbortSignal;
  /** The URLs that have been tried. A shard that failed must not come back as a plain file. */
  seen: Set<string>;
  cached: Set<string>;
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

/** An error page can be longer than a small shard, so only the exact size will do. */
async function checkShards(group: WeightGroup, shards: Blob[]): Promise<void> {
  const data = new Blob(shards);
  const needed = await bytesNeeded(group, data);
  if (data.size !== needed) throw new Error(`${group.paths} has ${data.size} bytes, not ${needed}`);
}

/** Caches a file and, if it is a model's JSON, the shards that it names. */
export async function cacheFiles(file: string | URL, job: FileJob): Promise<void> {
  const { signal, seen, cached } = job;
  const url = new URL(file, location.href);
  // An extension's own files are on the disk already, and a copy would outlive an update.
  if (!isHttp(url) || seen.has(url.href)) return;
  const groups = await cacheChecked([url], ([blob]) => weightGroups(url, blob), signal);
  cached.add(url.href);

  const shardsOf = ({ paths }: WeightGroup): URL[] => paths.map((path) => shardUrl(path, url));
  for (const { href } of groups.flatMap(shardsOf)) {
    seen.add(href);
    cached.delete(href);
  }
  for (const group of groups) {
    await cacheChecked(shardsOf(group), (shards) => checkShards(group, shards), signal);
    for (const { href } of shardsOf(group)) cached.add(href);
  }
}
