import type { Access } from '../cache/record.js';
import type { StoreError } from '../cache/store.js';
import { WarmupError } from '../warmup/error.js';
import { currentEpoch } from '../warmup/owner/epoch.js';
import type { Warnings } from '../warmup/session/warnings.js';
import { outsideZone } from '../warmup/util/zone.js';
import { checkOptions, PREWARM_RULES, type PrewarmOptions } from './options.js';

/** How a call may use the store: as its own `cache` says, unless it has none or a later `install` has one. */
export function accessFor({ cache, tf }: PrewarmOptions, warnings?: Warnings): Access {
  const epoch = currentEpoch(tf);
  // Node has no storage to lack.
  const isNode = !globalThis.indexedDB && !globalThis.location;
  const turn = epoch.turns;
  const own = (): boolean | undefined => (epoch.cacheTurn > turn ? undefined : cache);
  return {
    isAllowed: () => !isNode && (own() ?? epoch.defaults.cache ?? true),
    warn: (code, message) => warnings?.add(code, message),
  };
}

/** For a public function whose whole job is the store, so that trouble there is its failure. */
export async function usingStore<T>(
  caller: string,
  key: unknown,
  work: () => Promise<T>,
): Promise<T> {
  checkOptions(caller, { key }, PREWARM_RULES);
  // A miss reaches the store's queue in a microtask.
  await Promise.resolve();
  try {
    return await outsideZone(work);
  } catch (error) {
    const { code, message } = error as StoreError;
    const isRecord = code === 'STORAGE_DAMAGED' || code === 'STORAGE_NEWER';
    throw new WarmupError(isRecord ? 'INVALID_MANIFEST' : 'STORAGE_UNAVAILABLE', message, error);
  }
}
