import type { Environment, Manifest } from '../../cache/manifest.js';
import { mergeManifests } from '../../cache/merge.js';
import type { Change } from '../../cache/store.js';
import type { Device } from '../../warmup/device.js';
import type { MissWatcher } from '../../warmup/owner/misses.js';
import { Recording } from '../../warmup/session/recording.js';
import { lazyWriter } from './writer.js';

/** Where a recording is stored, and what it was recorded on. */
export interface Destination {
  key: string;
  environment: Environment;
  device: Device;
}

/** The change that adds recordings to a record, the last as the most recently used. */
export function adding(
  { environment, device }: Destination,
  recordings: Recording[],
  isDead: (source: string) => boolean,
): Change {
  const added: Manifest = {
    format: 'tfjs-warmup',
    version: 1,
    environment,
    ops: recordings.flatMap(({ ops }) => ops),
    programs: recordings.flatMap((recording) => recording.entriesOf(device)),
  };
  return (old) => {
    const merged = mergeManifests(old.manifest, added);
    const programs = merged.programs.filter(({ source }) => !isDead(source));
    return { manifest: { ...merged, programs } };
  };
}

/** Stores each miss for the next visit, behind the programs of the target, which are the surer need. */
export function learner(destination: Destination, target: Recording): MissWatcher {
  const { key, device } = destination;
  let missed = new Recording();
  const write = lazyWriter(key, (old) => {
    const change = adding(destination, [missed, target], (source) => device.wasRefused(source));
    missed = new Recording();
    return change(old);
  });
  return (use, op) => {
    missed.addOp(op);
    missed.addProgram(device, use, op.kernel);
    write();
  };
}
