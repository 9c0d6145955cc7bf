import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { decodeJson } from '../../cache/json.js';
import { bytesNeeded, shardUrl, type ModelJson, type WeightGroup } from '../../cache/weights.js';
import { messageOf } from '../../warmup/error.js';
import { nameOf, readBytes } from './read.js';

export interface ModelFiles {
  json: ModelJson;
  isGraph: boolean;
  /** The bytes of each shard, by group of weights. */
  shards: Uint8Array[][];
  /** Every file that was read. */
  sources: URL[];
}

function isGroup(group: WeightGroup | null): boolean {
  return (
    Array.isArray(group?.paths) &&
    group.paths.every((path) => typeof path === 'string') &&
    Array.isArray(group.weights) &&
    group.weights.every((weight) => Array.isArray(weight?.shape) && !!weight.dtype)
  );
}

function parseModel(bytes: Uint8Array): ModelJson {
  const json = decodeJson(bytes) as ModelJson | null;
  if (!json?.modelTopology) throw new Error('it has no modelTopology');
  const groups = json.weightsManifest;
  // TF.js gives a Layers model with no weights fresh ones, which need the same shaders.
  if (!groups && json.modelTopology.node) throw new Error('it has no weightsManifest');
  if (groups && !(Array.isArray(groups) && groups.every(isGroup))) {
    throw new Error('its weightsManifest is not a list of {paths, weights}');
  }
  return json;
}

/** On disk a path is first of all a file's name, in which `%`, `#` and `?` stand for themselves. */
function findShard(path: string, model: URL): URL {
  if (model.protocol !== 'file:') return new URL(path + model.search, model);
  const file = resolve(dirname(fileURLToPath(model)), path);
  const escaped = shardUrl(path, model);
  return !existsSync(file) && existsSync(escaped) ? escaped : pathToFileURL(file);
}

/** Reads a model and its shards. An error names the file and what is wrong with it. */
export async function readModel(url: URL): Promise<ModelFiles> {
  const bytes = await readBytes(url);
  let json: ModelJson;
  try {
    json = parseModel(bytes);
  } catch (cause) {
    throw new Error(`${nameOf(url)} is not a TF.js model.json: ${messageOf(cause)}.`, { cause });
  }

  const sources = [url];
  const shards: Uint8Array[][] = [];
  for (const group of json.weightsManifest ?? []) {
    const urls = group.paths.map((path) => findShard(path, url));
    const parts: Uint8Array[] = [];
    for (const shard of urls) parts.push(await readBytes(shard));
    const data = new Blob(parts as BlobPart[]);
    const needed = await bytesNeeded(group, data);
    if (data.size < needed) {
      throw new Error(
        `${nameOf(url)} has a shard that is cut short: its weights take ${needed} bytes, ` +
          `but there are ${data.size} in ${group.paths.join(', ')}.`,
      );
    }
    sources.push(...urls);
    shards.push(parts);
  }
  return { json, isGraph: !!json.modelTopology!.node, shards, sources };
}
