import { readRecord, type Contents } from '../../cache/store.js';
import { REVISION } from '../../warmup/glsl/revision.js';
import type { Owner } from '../../warmup/owner/owner.js';
import { lazyWriter } from './writer.js';

const KEY = 'tfjs-warmup:verdicts';

/** Keeps what our shaders' probes show on this device, so that a later visit need not draw them. */
export function rememberVerdicts(owner: Owner): void {
  const { verdicts, renderer, wantsOwnShaders } = owner.policy;
  if (verdicts.onChange || !wantsOwnShaders) return;
  const device = [renderer, globalThis.navigator?.userAgent, REVISION].join('|');
  const recall = (record?: Contents): void => {
    const found = record?.verdicts;
    if (found?.device === device && Array.isArray(found.all)) verdicts.recall(found.all);
  };
  verdicts.onChange = lazyWriter(KEY, (old) => {
    recall(old);
    return { verdicts: { device, all: verdicts.all } };
  });
  // Without the store, the probes are only drawn again.
  readRecord(KEY).then(recall, () => {});
}
