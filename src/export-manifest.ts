import type { Manifest } from '../warmup/manifest.js';
import { readRecord } from '../cache/store.js';
import { currentEpoch } from '../warmup/owner/epoch.js';
import { usingStore } from './storage.js';

/** The manifest stored under `key`, as plain JSON, or `undefined` if there is none. */
export function exportManifest(key: string): Promise<Manifest | undefined> {
  return usingStore('exportManifest', key ?? null, async () =>
    currentEpoch().defaults.cache === false ? undefined : (await readRecord(key))?.manifest,
  );
}
