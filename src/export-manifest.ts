import type { Manifest } from '../cache/manifest.js';
import { readRecord } from '../cache/store.js';
import { withDefaults } from './options.js';
import { usingStore } from './records/access.js';

/** The manifest stored under `key`, as plain JSON, or `undefined` if there is none. */
export function exportManifest(key: string): Promise<Manifest | undefined> {
  return usingStore('exportManifest', key ?? null, async () =>
    withDefaults({}).cache === false ? undefined : (await readRecord(key))?.manifest,
  );
}
