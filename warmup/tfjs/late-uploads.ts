import { hook, type Undo } from '../util/hook.js';
import type { Engine } from './engine.js';
import type { PinnedBackend } from './pinned-backend.js';
import { ownerOf } from './mirrors.js';

/**
 * `dataIds` would be on a GPU but for a bridge. TF.js's `dataToGPU` throws for data that is not there,
 * so this uploads them first.
 */
export function uploadLate({ engine, instance }: PinnedBackend, dataIds: WeakSet<object>): Undo {
  if (!engine.readToGPU) return () => {};
  return hook(engine as Required<Engine>, 'readToGPU', (original, dataId, options) => {
    if (dataIds.has(dataId)) {
      if (ownerOf(engine, dataId) !== instance) engine.moveData(instance, dataId);
      instance.uploadToGPU?.(dataId);
    }
    return original(dataId, options);
  });
}
