import { hook } from '../util/hook.js';
import type { Backend, Engine } from './engine.js';
import type { PinnedBackend } from './pinned-backend.js';
import { ownerOf } from './twins.js';

const byBackend = new WeakMap<Backend, WeakSet<object>>();

/**
 * The data that would be on a GPU but for a bridge. TF.js's `dataToGPU` throws for data that is not
 * there, so from now on it uploads these first.
 */
export function lateUploads({ engine, instance }: PinnedBackend): WeakSet<object> {
  const known = byBackend.get(instance);
  if (known) return known;
  const dataIds = new WeakSet<object>();
  byBackend.set(instance, dataIds);
  if (!engine.readToGPU) return dataIds;
  const unhook = hook(engine as Required<Engine>, 'readToGPU', (original, dataId, options) => {
    if (dataIds.has(dataId)) {
      if (ownerOf(engine, dataId) !== instance) engine.moveData(instance, dataId);
      instance.uploadToGPU?.(dataId);
    }
    return original(dataId, options);
  });
  hook(instance, 'dispose', (original) => {
    unhook();
    original();
  });
  return dataIds;
}
