import { REVISION } from '../warmup/glsl/revision.js';
import type { Verdicts } from '../warmup/verdicts.js';
import { StoredRecord } from './record.js';
import { VERDICTS_KEY, type Contents } from './store.js';

/** Keeps what the checks of our shaders show on this device, so that a later visit need not draw them. */
export async function rememberVerdicts(
  verdicts: Verdicts,
  renderer: string | null,
  isAllowed: () => boolean,
): Promise<StoredRecord | undefined> {
  // Without the store, the checks are only drawn again.
  const record = !verdicts.onChange && StoredRecord.open(VERDICTS_KEY, { isAllowed, warn() {} });
  if (!record) return;
  const device = [renderer, globalThis.navigator?.userAgent, REVISION].join('|');
  const recall = ({ verdicts: found }: Contents = {}): void => {
    if (found?.device !== device) return;
    if (Array.isArray(found.all)) verdicts.recall(found.all);
    if (found.missMs! > 0) verdicts.missMs ??= +found.missMs!;
  };
  verdicts.onChange = () =>
    record.write((old) => {
      recall(old);
      return { verdicts: { device, all: verdicts.all, missMs: verdicts.missMs } };
    });
  recall(await record.contents);
  return record;
}
