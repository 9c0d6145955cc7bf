import { within } from '../util/clock.js';
import type { Engine } from './engine.js';

/** What `tf.time` says of a steady inference. A figure that the backend cannot give is null. */
export interface TfTimes {
  uploadWaitMs: number | null;
  kernelMs: number | null;
  downloadWaitMs: number | null;
  wallMs: number | null;
}

/**
 * A GPU timer query that the driver marks as disjoint never gives its result, so the wait needs a
 * bound. This bound has room to spare for one inference.
 */
const QUERY_PATIENCE_MS = 2000;

/** Times synchronous work with `tf.time`. `work` gives false if it had nothing to run. */
export async function tfTimes(engine: Engine, work: () => boolean): Promise<TfTimes> {
  const timer = engine as Engine & { time(work: () => void): Promise<Record<string, unknown>> };
  let hasRun = false;
  const timing = timer.time(() => (hasRun = work()));
  const times = await within(QUERY_PATIENCE_MS, timing);
  const figure = (name: keyof TfTimes): number | null =>
    hasRun && typeof times?.[name] === 'number' ? times[name] : null;
  return {
    uploadWaitMs: figure('uploadWaitMs'),
    kernelMs: figure('kernelMs'),
    downloadWaitMs: figure('downloadWaitMs'),
    wallMs: figure('wallMs'),
  };
}
