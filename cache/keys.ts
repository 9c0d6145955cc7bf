import { hash } from '../warmup/util/hash.js';
import type { Op } from '../warmup/manifest.js';
import type { Job } from '../warmup/run/inputs.js';

/** The same key for the same architecture, whatever the weights. */
export const keyOfModels = (jobs: Job[]): string =>
  `model-${hash(jobs.map(({ adapter }) => adapter.describe()).join())}`;

/** Nothing for a bound function or a proxy, since all of those have the same text. */
export function keyOfFunction(run: () => unknown): string | undefined {
  const text = Function.prototype.toString.call(run);
  return /\{\s*\[native code\]\s*\}\s*$/.test(text) ? undefined : `function-${hash(text)}`;
}

/** For a function that has no text of its own, once it has run. */
export const keyOfOps = (ops: Op[]): string =>
  `function-${hash(JSON.stringify(ops.map((op) => [op.kernel, op.inputShapes])))}`;
