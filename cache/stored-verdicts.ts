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
  // Trouble with the store gives no warning, since it only means that the checks run again. If
  // `onChange` is set, an earlier call is storing these verdicts already.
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
