// Reads and validates a model's files in Node, so that a bad file is named before a browser starts.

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
  // Only a graph model, whose topology has `node`, needs weights. TF.js initialises a Layers
  // model's missing weights, and the shaders are the same.
  if (!groups && json.modelTopology.node) throw new Error('it has no weightsManifest');
  if (groups && !(Array.isArray(groups) && groups.every(isGroup))) {
    throw new Error('its weightsManifest is not a list of {paths, weights}');
  }
  return json;
}

/**
 * Locates a shard. On disk, `path` is taken as a literal file name, which may hold `%`, `#` or `?`.
 * It is read as a URL only if that finds a file and the literal name does not.
 */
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
