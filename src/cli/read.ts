// Reads the files and URLs that are named on the command line.

import { openAsBlob } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { loadManifest } from '../../cache/load.js';
import type { Manifest } from '../../warmup/manifest.js';
import { messageOf } from '../../warmup/error.js';

export const toUrl = (place: string): URL =>
  /^(https?|file):\/\//i.test(place) ? new URL(place) : pathToFileURL(place);

/** Names a file in messages: by its path if it is local, or else by its URL. */
export function nameOf(url: URL): string {
  try {
    return fileURLToPath(url);
  } catch {
    return url.href;
  }
}

/** The bytes of a file or of a download. */
export async function readBytes(url: URL): Promise<Uint8Array> {
  try {
    if (url.protocol === 'file:') return await readFile(url);
    const response = await fetch(url);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw new Error(`Cannot read ${nameOf(url)}: ${messageOf((cause as Error).cause ?? cause)}`, {
      cause,
    });
  }
}

async function open(place: string | URL): Promise<Response> {
  const url = toUrl(`${place}`);
  if (url.protocol !== 'file:') return fetch(url);
  if (!(await stat(url)).isFile()) throw new Error('it is not a file');
  return new Response(await openAsBlob(url));
}

export const readManifest = (place: string): Promise<Manifest> => loadManifest(place, open);
