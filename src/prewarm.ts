import { StoredRecord, type Access, type CacheStatus } from '../cache/record.js';
import { shippedManifest } from '../cache/shipped.js';
import { recentManifests, type StoreError, type Tuning } from '../cache/store.js';
import { rememberVerdicts } from '../cache/stored-verdicts.js';
import { messageOf, WarmupError } from '../warmup/error.js';
import { isCurrent } from '../warmup/glsl/revision.js';
import type { Manifest, ProgramEntry } from '../warmup/manifest.js';
import { Owner } from '../warmup/owner/owner.js';
import { applyFlags, SHAPE_UNIFORMS } from '../warmup/run/flags.js';
import { replay } from '../warmup/run/replay.js';
import type { Session } from '../warmup/session/session.js';
import { findEngine, isLoaded } from '../warmup/tfjs/engine.js';
import { leavingZone } from '../warmup/util/zone.js';
import { Offscreen } from '../warmup/webgl/offscreen.js';
import { openOffscreenGpu } from '../warmup/webgpu/offscreen.js';
import { checkOptions, PREWARM_RULES, withDefaults } from './options.js';
import type { PrewarmOptions, WarmupOptions } from './options.js';
import { reporting, type Report } from './report.js';
import { accessFor } from './storage.js';

/**
 * How many of the most recently used records are replayed when the call names no key or manifest. A
 * few cover the site's record and a model or two, without compiling all that was ever stored.
 */
const RECENT = 4;

/** Compiles a stored or shipped manifest, with no model. Later ops on this page adopt the programs. */
export const prewarm = (options: PrewarmOptions = {}): Promise<Report> =>
  leavingZone(options, replayAll);

async function replayAll(given: PrewarmOptions): Promise<Report> {
  checkOptions('prewarm', given, PREWARM_RULES);
  const options = withDefaults(given);
  const { key, tf, genericShaders } = options;

  return reporting(options, async (session) => {
    const { lifetime } = session;
    const access = accessFor(options, session.warnings);
    const { manifests, cache, tunings } = await lifetime.race(find(session, access, options));
    const programs = manifests.flatMap((manifest) => manifest.programs);
    const outcome = { value: undefined, flags: {}, cache, key };
    const showProgress = (done: number, total: number): void =>
      session.progress('replay', done, total);

    if (!isLoaded(tf)) {
      const replayOn = (offscreen: Offscreen): Promise<void> =>
        replay(session, programs, showProgress, offscreen);
      const specialiseOn = async (offscreen: Offscreen): Promise<number> => {
        const count = await offscreen.specialise(offscreen.opsOf(programs));
        if (count) await offscreen.refresh(programs);
        return count;
      };
      await replayWgsl(session, programs);
      if (!programs.some((it) => it.language === 'glsl')) return outcome;
      await onOwnContext(session, access, replayOn);
      const specialise = async (): Promise<number> =>
        (await onOwnContext(session, access, specialiseOn)) ?? 0;
      return { ...outcome, specialise };
    }
    const backend = await session.appBackend(findEngine(tf));
    if (!programs.length) return { ...outcome, backend };

    // The flags are set now because `warmup` changes them only on a backend that has compiled
    // nothing, and the replay is about to compile.
    const [{ environment }] = manifests;
    const flags = applyFlags(Owner.of(backend), {
      shapeUniforms: 'auto',
      wouldShare: environment.flags[SHAPE_UNIFORMS] === true,
      tuned: tunings?.find((tuning) => tuning.backend === backend.name)?.flags,
    });
    session.attach(backend, genericShaders ?? environment.genericShaders);
    const { policy, renderer, device } = session.owner;
    if (policy.wantsOwnShaders) void rememberVerdicts(policy.verdicts, renderer, access.isAllowed);
    await replay(session, programs, showProgress);
    const { specialiser } = device;
    return {
      ...outcome,
      flags,
      specialise: () => specialiser?.request(specialiser.opsOf(programs)),
    };
  });
}

/** On a page without TF.js, creates a WebGPU manifest's pipelines on a device of our own. */
async function replayWgsl(session: Session, programs: ProgramEntry[]): Promise<void> {
  const { compiled, lifetime, replayed, warnings } = session;
  const usable = programs.filter(({ language }) => language === 'wgsl');
  if (!usable.length) return;
  const gpu = await openOffscreenGpu();
  if (!gpu) return warnings.add('NO_WEBGPU', 'There is no WebGPU here.');
  lifetime.atEnd(gpu.close);
  const build = async ({ source, kernel }: ProgramEntry): Promise<void> => {
    replayed.add(source);
    if (await gpu.build(source)) compiled.add(source);
    else warnings.add('REPLAY_FAILED', `A ${kernel} shader in the manifest does not compile here.`);
  };
  await lifetime.race(Promise.all(usable.map(build)));
}

/**
 * Runs `work` on a temporary WebGL context, for a page without TF.js. Programs built there still
 * enter the browser's shader cache, where a later page finds them.
 */
async function onOwnContext<T>(
  session: Session,
  access: Access,
  work: (offscreen: Offscreen) => Promise<T>,
): Promise<T | undefined> {
  const { signal } = session.epoch.stop;
  const offscreen =
    !signal.aborted &&
    Offscreen.open({
      warn: (code, message) => session.warnings.add(code, message),
      compiled: (source) => session.compiled.add(source),
      advanced: () => session.pacer.advanced(),
    });
  if (!offscreen) return;
  void rememberVerdicts(offscreen.verdicts, offscreen.resources.renderer, access.isAllowed);
  const close = (): void => offscreen.close();
  signal.addEventListener('abort', close);
  try {
    return await work(offscreen);
  } finally {
    close();
    signal.removeEventListener('abort', close);
  }
}

/**
 * Finds the manifests to replay: the shipped manifest and the key's record, or if the call names
 * neither, the most recently used records. Leaves out a manifest whose shaders would not be used.
 */
async function find(
  { warnings }: Session,
  access: Access,
  { key, manifest, genericShaders }: WarmupOptions,
): Promise<{ manifests: Manifest[]; cache: CacheStatus; tunings?: Tuning[] }> {
  const isOfUse = ({ environment }: Manifest): boolean =>
    isCurrent(environment) && (genericShaders !== false || !environment.genericShaders);
  const refuse = (error: unknown): never => {
    throw new WarmupError('INVALID_MANIFEST', messageOf(error), error);
  };
  const record = StoredRecord.open(key, access);
  const found = manifest ? [await shippedManifest(manifest, warnings, true).catch(refuse)] : [];
  // Without a shipped manifest there is nothing else to do, so the store gets all the time that it needs.
  if (!manifest) await record?.contents;
  let cache: CacheStatus = (await record?.finish(isOfUse)) ?? 'off';
  const stored = cache === 'unavailable' ? undefined : await record?.contents;
  if (stored?.manifest) found.push(stored.manifest);
  if (!key && !manifest && access.isAllowed()) {
    const recent = await recentManifests(RECENT).catch((it: StoreError) =>
      access.warn(it.code, it.message),
    );
    found.push(...(recent ?? []));
    cache = !recent ? 'unavailable' : recent.some(isOfUse) ? 'hit' : 'miss';
  }
  const isStale = access.isAllowed() && /miss|off/.test(cache) && !found.every(isOfUse);
  return {
    manifests: found.filter(isOfUse),
    cache: isStale ? 'stale' : cache,
    tunings: stored?.tunings,
  };
}
