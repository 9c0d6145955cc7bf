import { hook, type Undo } from '../util/hook.js';
import type { Engine } from './engine.js';
import type { PinnedBackend } from './pinned-backend.js';
import { ownerOf } from './mirrors.js';

/**
 * Keeps `dataToGPU` working on data that a bridge has kept off the GPU. TF.js throws for data that
 * is not on the GPU, so this hook first uploads any data that is in `dataIds`.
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
