import { decodeJson } from './json.js';
import { LIMITS } from './limits.js';
import type { Manifest } from '../warmup/manifest.js';
import { checkSize, parseManifest } from './parse.js';

export type ManifestSource = string | URL | Manifest;

export const isUrl = (source: unknown): source is string | URL =>
  typeof source === 'string' || source instanceof URL;

/** Fetches a manifest if need be, and checks it. A download stops as soon as it is too large. */
export async function loadManifest(
  source: ManifestSource,
  get: (url: string | URL) => Promise<Response> = fetch,
): Promise<Manifest> {
  try {
    if (!isUrl(source)) return parseManifest(source);
    return parseManifest(decodeJson(await download(await get(source)), LIMITS.marks));
  } catch (cause) {
    const name = isUrl(source) ? ` at ${source}` : '';
    throw new Error(`The manifest${name} was refused: ${(cause as Error).message}.`, { cause });
  }
}

async function download(response: Response): Promise<Uint8Array> {
  if (response.status !== 200) throw new Error(`the server answered ${response.status}`);
  const reader = response.body!.getReader();
  const chunks: BlobPart[] = [];
  try {
    checkSize(+response.headers.get('content-length')!);
    for (let bytes = 0; ;) {
      const { value } = await reader.read();
      if (!value) return new Uint8Array(await new Blob(chunks).arrayBuffer());
      checkSize((bytes += value.length));
      chunks.push(value);
    }
  } finally {
    void Promise.allSettled([reader.cancel()]);
  }
}
