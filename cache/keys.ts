// Derives the key of a target's record, for calls in which the app gives no key.

import { hash } from '../warmup/util/hash.js';
import type { Op } from '../warmup/manifest.js';
import type { Job } from '../warmup/run/inputs.js';

/** Gives the same key to models of the same architecture, whatever their weights. */
export const keyOfModels = (jobs: Job[]): string =>
  `model-${hash(jobs.map(({ adapter }) => adapter.describe()).join())}`;

/**
 * Derives a key from a function's source text. Gives `undefined` for a bound function or a proxy,
 * since they all print as the same native code.
 */
export function keyOfFunction(run: () => unknown): string | undefined {
  const text = Function.prototype.toString.call(run);
  return /\{\s*\[native code\]\s*\}\s*$/.test(text) ? undefined : `function-${hash(text)}`;
}

/** Derives a key from the ops that a function ran, for a function whose source text is hidden. */
export const keyOfOps = (ops: Op[]): string =>
  `function-${hash(JSON.stringify(ops.map((op) => [op.kernel, op.inputShapes])))}`;
