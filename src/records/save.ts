import type { Environment, Manifest } from '../../cache/manifest.js';
import { mergeManifests } from '../../cache/merge.js';
import { updateRecord } from '../../cache/store.js';
import type { Device } from '../../warmup/device.js';
import type { Journal } from '../../warmup/session/journal.js';

/** Where a journal is stored, and what it was recorded on. */
export interface Destination {
  key: string;
  environment: Environment;
  device: Device;
}

/** Adds what a journal holds to the stored manifest, and drops the programs that `isDead` names. */
export function saveJournal(
  { key, environment, device }: Destination,
  journal: Journal,
  isDead: (source: string) => boolean = () => false,
): Promise<void> {
  const manifest: Manifest = {
    format: 'tfjs-warmup',
    version: 1,
    environment,
    ops: journal.ops,
    programs: journal.entriesOf(device),
  };
  return updateRecord(key, (old) => {
    const merged = mergeManifests(old.manifest, manifest);
    const programs = merged.programs.filter(({ source }) => !isDead(source));
    return { manifest: { ...merged, programs } };
  });
}
