import { loadManifest } from '../cache/load.js';
import type { Manifest, ProgramEntry } from '../cache/manifest.js';
import { readRecord, recentManifests, type Contents, type StoreError } from '../cache/store.js';
import { messageOf, WarmupError } from '../warmup/error.js';
import { replay, warnOfRefusal } from '../warmup/replay.js';
import type { Session } from '../warmup/session.js';
import { findEngine, isLoaded, readyBackend } from '../warmup/tfjs/engine.js';
import { applyFlags, SHAPE_UNIFORMS } from '../warmup/flags.js';
import { openOffscreen } from '../warmup/webgl/offscreen.js';
import { checkOptions, PREWARM_RULES, type PrewarmOptions } from './options.js';
import { reporting, type CacheStatus, type Report } from './report.js';

/** How many records count as "what recent visits used". */
const RECENT = 4;
const PROGRAM_TIMEOUT_MS = 10_000;

/** Compiles a stored or shipped manifest, with no model. Later ops on this page adopt the programs. */
export async function prewarm(options: PrewarmOptions = {}): Promise<Report> {
  checkOptions('prewarm', options, PREWARM_RULES);
  const { key, manifest: source, tf } = options;

  return reporting(options, async (session, timed) => {
    const refuse = (error: unknown): never => {
      throw new WarmupError('INVALID_MANIFEST', messageOf(error), error);
    };
    const manifests: Manifest[] = [];
    if (source) manifests.push(await session.race(loadManifest(source).catch(refuse)));

    let cache: CacheStatus = 'off';
    let record: Contents | undefined;
    if (options.cache !== false && (key || !source)) {
      try {
        record = key ? await session.race(readRecord(key)) : undefined;
        const found = key
          ? [record?.manifest ?? []].flat()
          : await session.race(recentManifests(RECENT));
        manifests.push(...found);
        cache = found.length ? 'hit' : 'miss';
      } catch (error) {
        session.check();
        const { code, message } = error as StoreError;
        session.warn(code, message);
        cache = code === 'STORAGE_UNAVAILABLE' ? 'unavailable' : 'stale';
      }
    }

    const programs = manifests.flatMap((manifest) => manifest.programs);
    const progress = (done: number, total: number): void => session.progress('replay', done, total);
    let flags = {};
    if (!isLoaded(tf)) {
      await timed('replay', () => replayOffscreen(session, programs));
    } else {
      const engine = findEngine(tf);
      await session.race(readyBackend(engine));
      if (programs.length) {
        const { genericShaders, flags: recorded } = manifests[0].environment;
        // After the replay the backend is no longer fresh, and `warmup` would leave its flags alone.
        const tuned = record?.tunings?.find(({ backend }) => backend === engine.backendName)?.flags;
        const wouldShare = recorded[SHAPE_UNIFORMS] === true;
        flags = applyFlags(engine, { shapeUniforms: 'auto', wouldShare, tuned });
        session.attach(engine, genericShaders);
        await timed('replay', () => replay(session, programs, progress));
      }
      session.engine = engine;
    }
    return { value: undefined, flags, cache, key };
  });
}

/** On a page without TF.js, replaying still fills the driver's cache for a later page. */
async function replayOffscreen(session: Session, programs: ProgramEntry[]): Promise<void> {
  const usable = programs.filter(({ language }) => language === 'glsl');
  if (!usable.length) return;
  const context = openOffscreen();
  if (!context) return session.warn('NO_WEBGL', 'There is no WebGL 2 here to replay on.');
  try {
    for (const [index, entry] of usable.entries()) {
      session.progress('replay', index, usable.length);
      await session.pace();
      if (await session.race(context.replay(entry, AbortSignal.timeout(PROGRAM_TIMEOUT_MS)))) {
        session.compiled(entry.source);
      } else warnOfRefusal(session, entry);
    }
  } catch (error) {
    session.check();
    session.warn('REPLAY_FAILED', messageOf(error));
  } finally {
    context.close();
  }
}
