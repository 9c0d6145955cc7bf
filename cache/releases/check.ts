// Tells a real file from what a server sends in its place: a sign-in page, an error, or a part of it.
import { decodeJson } from '../json.js';
import { bytesNeeded, type ModelJson, type WeightGroup } from '../weights.js';
import { joined, skim, type CopyOf } from './shards.js';

/** A server's error is short. A vocabulary that has the word "error" is not. */
const ERROR_BYTES = 1024;

/** What is wrong with one file. */
export class FileError extends Error {
  constructor(
    readonly url: string,
    problem: string,
    /** `unreachable`: the server gave no answer. `refused`: it has no such file for us. `unsound`: it sent something else. */
    readonly kind: 'unreachable' | 'refused' | 'unsound' | 'failed',
    options?: ErrorOptions,
  ) {
    super(`${url}: ${problem}`, options);
  }
}

const startsAsPage = (head: string): boolean => /^\s*<(!doctype html|html|head|body)\b/i.test(head);

export const isHtml = ({ headers }: Response): boolean =>
  /html/.test(`${headers.get('content-type')}`);

/** A name with no extension may be a page's, unless it is one that TF.js's converter gives to shards. */
const canBePage = (pathname: string): boolean =>
  /\.(x?html?|php|aspx?)$/.test(pathname) || !/(\.|shard)[^/]*$/.test(pathname);

const isWeightGroup = (value: Partial<WeightGroup> | null): boolean =>
  Array.isArray(value?.paths) && Array.isArray(value.weights);

/** Checks a file that a job has listed. Gives its groups of weights if it is a model's JSON, and else none. */
export async function checkFile(url: string, copy: Response): Promise<WeightGroup[]> {
  const { pathname } = new URL(url);
  const unsound = (problem: string): FileError => new FileError(url, problem, 'unsound');
  const isJson = /json/.test(`${copy.headers.get('content-type')}`) || /json$/.test(pathname);
  const file = await skim(isJson ? copy.clone() : copy);
  if (!canBePage(pathname) && (isHtml(copy) || startsAsPage(file.head))) {
    throw unsound('it is a page');
  }
  if (!isJson) return [];

  let json: ModelJson | WeightGroup[];
  try {
    json = Object(decodeJson(new Uint8Array(await copy.arrayBuffer())));
  } catch (error) {
    throw unsound((error as Error).message);
  }
  // face-api.js keeps the groups as a bare list.
  if (Array.isArray(json)) return json.every(isWeightGroup) ? json : [];
  // TF.js takes JSON with either field for a model.
  if (json.modelTopology || json.weightsManifest) return json.weightsManifest ?? [];
  const isError = file.size < ERROR_BYTES && ('error' in json || 'message' in json);
  if (isError || /\/model\.json$/.test(pathname)) throw unsound('it is not a model');
  return [];
}

/** Checks that each group's shards hold exactly its weights. An error page can be longer than a small shard. */
export async function checkShards(
  groups: WeightGroup[],
  urlOf: (path: string) => string,
  copyOf: CopyOf,
): Promise<void> {
  for (const group of groups) {
    const urls = group.paths.map(urlOf);
    const sizes: number[] = [];
    for (const url of urls) {
      const { size, head } = await skim(await copyOf(url));
      // Some servers call every unknown file HTML, so a shard is judged by its bytes alone.
      if (startsAsPage(head)) throw new FileError(url, 'it is a page', 'unsound');
      sizes.push(size);
    }
    const data = joined(urls, sizes, copyOf);
    const needed = await bytesNeeded(group, data);
    if (data.size !== needed) {
      throw new FileError(urls.join(', '), `it has ${data.size} bytes, not ${needed}`, 'unsound');
    }
  }
}
