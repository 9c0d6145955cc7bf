import type { StoreError } from '../../cache/store.js';
import { WarmupError } from '../../warmup/error.js';
import { checkOptions, PREWARM_RULES } from '../options.js';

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
    return await work();
  } catch (error) {
    const { code, message } = error as StoreError;
    const isRecord = code === 'STORAGE_DAMAGED' || code === 'STORAGE_NEWER';
    throw new WarmupError(isRecord ? 'INVALID_MANIFEST' : 'STORAGE_UNAVAILABLE', message, error);
  }
}
