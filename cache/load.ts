import type { Manifest } from './manifest.js';
import { checkSize, parseManifest } from './parse.js';

export type ManifestSource = string | URL | Manifest;

/** Reads JSON as editors and shells save it: UTF-8 or UTF-16, with or without a byte-order mark. */
export function decodeJson(bytes: Uint8Array): unknown {
  const encoding = bytes[0] === 0xff ? 'utf-16le' : bytes[0] === 0xfe ? 'utf-16be' : 'utf-8';
  try {
    return JSON.parse(new TextDecoder(encoding).decode(bytes));
  } catch (cause) {
    throw new Error(`it is not JSON, or is cut short (${(cause as Error).message})`, { cause });
  }
}

export const isUrl = (source: unknown): source is string | URL =>
  typeof source === 'string' || source instanceof URL;

/** Fetches a manifest if need be, and checks it. A download stops as soon as it is too large. */
export async function loadManifest(
  source: ManifestSource,
  get: (url: string | URL) => Promise<Response> = fetch,
): Promise<Manifest> {
  try {
    return parseManifest(isUrl(source) ? decodeJson(await download(await get(source))) : source);
  } catch (cause) {
    const name = isUrl(source) ? ` at ${source}` : '';
    throw new Error(`The manifest${name} was refused: ${(cause as Error).message}.`, { cause });
  }
}

async function download(response: Response): Promise<Uint8Array> {
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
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
