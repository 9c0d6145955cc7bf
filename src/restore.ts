import { beginEpoch, currentEpoch } from '../warmup/owner/epoch.js';
import { Owner } from '../warmup/owner/owner.js';
import { findEngine, inheritNamespace, isLoaded } from '../warmup/tfjs/engine.js';
import { leavingZone } from '../warmup/util/zone.js';
import { checkOptions, rulesFor, type WarmupOptions } from './options.js';

/** Gives the app stock TF.js again. Every tensor keeps its value. */
export const restore = (options: Pick<WarmupOptions, 'tf'> = {}): Promise<void> =>
  leavingZone(options, takeHooksOff);

async function takeHooksOff(options: Pick<WarmupOptions, 'tf'>): Promise<void> {
  checkOptions('restore', options, rulesFor('tf'));
  const { tf } = options;
  const [ended, next] = [currentEpoch(tf), beginEpoch(tf)];
  ended.uninstall?.();
  ended.stop.abort();
  const engine = isLoaded(tf) && findEngine(tf);
  inheritNamespace();
  if (!engine) return;
  await (next.restoring = Promise.allSettled([ended.restoring, ...ended.calls])
    .then(() => Owner.releaseAll(engine))
    .finally(() => (next.restoring = undefined)));
}
