import type { Environment, Manifest } from '../cache/manifest.js';
import { messageOf, WarmupError } from '../warmup/error.js';
import { Owner } from '../warmup/owner/owner.js';
import { applyFlags, SHAPE_UNIFORMS, type FlagChanges } from '../warmup/run/flags.js';
import { replay, replayOffscreen } from '../warmup/run/replay.js';
import type { Session } from '../warmup/session/session.js';
import { findEngine, isLoaded } from '../warmup/tfjs/engine.js';
import { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { checkOptions, PREWARM_RULES, type PrewarmOptions } from './options.js';
import { Recall, shippedManifest } from './records/recall.js';
import { rememberVerdicts } from './records/verdicts.js';
import { reporting, type Report } from './report.js';

/** Compiles a stored or shipped manifest, with no model. Later ops on this page adopt the programs. */
export async function prewarm(options: PrewarmOptions = {}): Promise<Report> {
  checkOptions('prewarm', options, PREWARM_RULES);
  const { key, tf } = options;

  return reporting(options, async (session) => {
    const { lifetime, stopwatch } = session;
    const recall = new Recall(session.warnings, options.cache);
    const manifests = await lifetime.race(findManifests(recall, options));
    const programs = manifests.flatMap((manifest) => manifest.programs);

    if (!isLoaded(tf)) {
      await stopwatch.time('replay', () => replayOffscreen(session, programs));
      return { value: undefined, flags: {}, cache: recall.status, key };
    }
    const backend = await lifetime.race(PinnedBackend.whenReady(findEngine(tf)));
    if (!programs.length) {
      return { value: undefined, flags: {}, cache: recall.status, key, backend };
    }
    const flags = await configure(session, backend, manifests[0].environment, recall);
    const showProgress = (done: number, total: number): void =>
      session.progress('replay', done, total);
    await stopwatch.time('replay', () => replay(session, programs, showProgress));
    return { value: undefined, flags, cache: recall.status, key };
  });
}

async function findManifests(recall: Recall, options: PrewarmOptions): Promise<Manifest[]> {
  const { key, manifest } = options;
  const refuse = (error: unknown): never => {
    throw new WarmupError('INVALID_MANIFEST', messageOf(error), error);
  };
  recall.open(key);
  const shipped = manifest
    ? recall.shipped(await shippedManifest(manifest, true).catch(refuse))
    : [];
  if (shipped.length) await recall.stopWaiting();
  return [...shipped, ...(key || !manifest ? await recall.manifests() : [])];
}

/** After the replay the backend is no longer fresh, and `warmup` would leave its flags alone. */
async function configure(
  session: Session,
  backend: PinnedBackend,
  recorded: Environment,
  recall: Recall,
): Promise<FlagChanges> {
  const tuned = (await recall.tuning(backend.name))?.flags;
  const wouldShare = recorded.flags[SHAPE_UNIFORMS] === true;
  const flags = applyFlags(Owner.of(backend), { shapeUniforms: 'auto', wouldShare, tuned });
  session.attach(backend, recorded.genericShaders);
  if (recall.isOn) rememberVerdicts(session.owner);
  return flags;
}
