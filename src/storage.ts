// Decides whether a call may use storage, and how trouble with storage reaches the app.

import type { Access } from '../cache/record.js';
import type { StoreError } from '../cache/store.js';
import { WarmupError } from '../warmup/error.js';
import { currentEpoch } from '../warmup/owner/epoch.js';
import type { Warnings } from '../warmup/session/warnings.js';
import { outsideZone } from '../warmup/util/zone.js';
import { checkOptions, PREWARM_RULES, type PrewarmOptions } from './options.js';

/**
 * Gives a call's permission to use the store. The call's own `cache` option decides, unless it is
 * absent or a later `install` sets `cache`. In both cases the setting of `install` decides.
 */
export function accessFor({ cache, tf }: PrewarmOptions, warnings?: Warnings): Access {
  const epoch = currentEpoch(tf);
  // Node never has IndexedDB, so there storage is simply off, and no warning is due.
  const isNode = !globalThis.indexedDB && !globalThis.location;
  const turn = epoch.turns;
  const own = (): boolean | undefined => (epoch.cacheTurn > turn ? undefined : cache);
  return {
    isAllowed: () => !isNode && (own() ?? epoch.defaults.cache ?? true),
    warn: (code, message) => warnings?.add(code, message),
  };
}

/**
 * Runs the work of `clearCache` or `exportManifest`. Storage is their whole job, so a storage error
 * rejects the call, where a warm-up would only warn.
 */
export async function usingStore<T>(
  caller: string,
  key: unknown,
  work: () => Promise<T>,
): Promise<T> {
  checkOptions(caller, { key }, PREWARM_RULES);
  // A miss starts its write in a microtask. Waiting for one puts that write ahead of `work`.
  await Promise.resolve();
  try {
    return await outsideZone(work);
  } catch (error) {
    const { code, message } = error as StoreError;
    const isRecord = code === 'STORAGE_DAMAGED' || code === 'STORAGE_NEWER';
    throw new WarmupError(isRecord ? 'INVALID_MANIFEST' : 'STORAGE_UNAVAILABLE', message, error);
  }
}
