import type { Environment, Manifest } from '../cache/manifest.js';
import { messageOf, WarmupError } from '../warmup/error.js';
import { Owner } from '../warmup/owner/owner.js';
import { applyFlags, SHAPE_UNIFORMS, type FlagChanges } from '../warmup/run/flags.js';
import { replay, replayOffscreen } from '../warmup/run/replay.js';
import type { Session } from '../warmup/session/session.js';
import { findEngine, isLoaded } from '../warmup/tfjs/engine.js';
import type { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { checkOptions, PREWARM_RULES, withDefaults, type PrewarmOptions } from './options.js';
import { Recall, shippedManifest } from './records/recall.js';
import { rememberVerdicts } from './records/verdicts.js';
import { reporting, type Report } from './report.js';

/** Compiles a stored or shipped manifest, with no model. Later ops on this page adopt the programs. */
export async function prewarm(given: PrewarmOptions = {}): Promise<Report> {
  checkOptions('prewarm', given, PREWARM_RULES);
  const options = withDefaults(given);
  const { key, tf, genericShaders } = options;

  return reporting(options, async (session) => {
    const { lifetime, stopwatch } = session;
    const recall = new Recall(session.warnings, options.cache);
    const manifests = (await lifetime.race(findManifests(recall, options))).filter(
      ({ environment }) => genericShaders !== false || !environment.genericShaders,
    );
    const programs = manifests.flatMap((manifest) => manifest.programs);

    if (!isLoaded(tf)) {
      await stopwatch.time('replay', () => replayOffscreen(session, programs));
      return { value: undefined, flags: {}, cache: recall.status, key };
    }
    const backend = await session.appBackend(findEngine(tf));
    if (!programs.length) {
      return { value: undefined, flags: {}, cache: recall.status, key, backend };
    }
    const [{ environment }] = manifests;
    const ownShaders = genericShaders ?? environment.genericShaders;
    const flags = await configure(session, backend, environment, recall, ownShaders);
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
  ownShaders: boolean,
): Promise<FlagChanges> {
  const tuned = (await session.lifetime.race(recall.tuning(backend.name)))?.flags;
  const wouldShare = recorded.flags[SHAPE_UNIFORMS] === true;
  const flags = applyFlags(Owner.of(backend), { shapeUniforms: 'auto', wouldShare, tuned });
  session.attach(backend, ownShaders);
  if (recall.isOn) rememberVerdicts(session.owner);
  return flags;
}
