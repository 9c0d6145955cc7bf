import type { Environment, Manifest } from '../../cache/manifest.js';
import { covers, mergeManifests, sameEnvironment } from '../../cache/merge.js';
import type { Change } from '../../cache/store.js';
import { Visit } from '../../cache/usage.js';
import type { Device } from '../../warmup/device.js';
import type { Journal } from '../../warmup/session/journal.js';

/** Where a journal is stored, and what it was recorded on. */
export interface Destination {
  key: string;
  environment: Environment;
  device: Device;
}

const visits = new WeakMap<Device, Map<string, Visit>>();

/** A visit is one device and key, since programs last as long as their device. */
function visitOf({ device, key }: Destination): Visit {
  const byKey = visits.get(device) ?? new Map<string, Visit>();
  const visit = byKey.get(key) ?? new Visit();
  visits.set(device, byKey.set(key, visit));
  return visit;
}

/** The change that adds a journal to a record, and drops the programs that `isDead` names. */
export function addingJournal(
  destination: Destination,
  journal: Journal,
  user: 'target' | 'app',
  isDead: (source: string) => boolean = () => false,
): Change {
  const { environment, device } = destination;
  const added: Manifest = {
    format: 'tfjs-warmup',
    version: 1,
    environment,
    ops: journal.ops,
    programs: journal.entriesOf(device),
  };
  return (old) => {
    const fits = old.manifest && sameEnvironment(old.manifest.environment, environment);
    const base = fits ? old.manifest : undefined;
    // Most return visits add nothing, and fitting a big manifest to the limits takes time.
    const merged = base && covers(base, added) ? base : mergeManifests(base, added);
    const known = new Set(base?.programs.map(({ source }) => source));
    const byTarget = user === 'target';
    const { programs, usage } = visitOf(destination).count(
      base && old,
      merged.programs.filter(({ source }) => !isDead(source)),
      new Map(
        added.programs.map(({ source }) => [source, { isNew: !known.has(source), byTarget }]),
      ),
    );
    return { manifest: { ...merged, programs }, usage };
  };
}
