import { cachedFile, cacheFile, forgetFile } from '../cache/files.js';
import { hash } from '../cache/hash.js';
import { isUrl, loadManifest, type ManifestSource } from '../cache/load.js';
import type { ProgramEntry } from '../cache/manifest.js';
import { readRecord, updateRecord } from '../cache/store.js';
import { messageOf, WarmupError, type Warning, type WarningCode } from '../warmup/error.js';
import { openOffscreen } from '../warmup/webgl/offscreen.js';

/** Firefox may stop a worker after 30 s. */
const DEFAULT_BUDGET_MS = 20_000;

export interface WorkerOptions {
  /** A shipped manifest, or its URL. */
  manifest?: ManifestSource;
  /** The name under which a page stored its manifest. */
  key?: string;
  /** URLs to cache. For a `model.json`, the shards that it names are cached too. */
  files?: readonly (string | URL)[];
  /** The time budget: when to stop and leave the rest to a later call. */
  timeoutMs?: number;
}

export interface WorkerReport {
  /** False if time ran out. Call again to go on. */
  finished: boolean;
  /** `reused` were replayed by an earlier call. */
  programs: { total: number; compiled: number; reused: number; failed: number };
  /** The URLs that are now in the cache. */
  files: string[];
  warnings: Warning[];
}

/** Where there are no Web Locks, calls within one worker still take turns. */
let turn: Promise<unknown> = Promise.resolve();

/** Caches a model's files and replays its manifest. Only a mistake in the options makes it reject. */
export async function prewarm(options: WorkerOptions = {}): Promise<WorkerReport> {
  const {
    manifest,
    key,
    files = [],
    timeoutMs = DEFAULT_BUDGET_MS,
    ...rest
  } = Object(options) as WorkerOptions;
  const wrong =
    Object.keys(rest)[0] ??
    (!(Array.isArray(files) && files.every(isUrl))
      ? 'files'
      : !(timeoutMs >= 0)
        ? 'timeoutMs'
        : key !== undefined && typeof key !== 'string' && 'key');
  if (wrong) {
    const usage = '{manifest: URL or object, key: string, files: URL[], timeoutMs: number}';
    throw new WarmupError('INVALID_OPTION', `prewarm(): \`${wrong}\` does not fit ${usage}.`);
  }

  const signal = AbortSignal.timeout(Math.min(Math.ceil(timeoutMs), 2 ** 31 - 1));
  const programs = { total: 0, compiled: 0, reused: 0, failed: 0 };
  const report: WorkerReport = { finished: true, programs, files: [], warnings: [] };
  const warn = (code: WarningCode, message: string): undefined => {
    if (!report.finished) return;
    report.finished = !signal.aborted;
    report.warnings.push(
      signal.aborted ? { code: 'OUT_OF_TIME', message: 'Call again to go on.' } : { code, message },
    );
  };
  const noStore = (error: unknown): undefined => warn('STORAGE_UNAVAILABLE', messageOf(error));

  async function store(file: string | URL): Promise<void> {
    try {
      const url = new URL(file, location.href);
      const shards = await cacheFile(url, signal);
      report.files.push(url.href);
      for (const shard of shards) if (!report.files.includes(shard.href)) await store(shard);
    } catch (error) {
      warn('FILE_FAILED', `${file} was not cached: ${messageOf(error)}`);
    }
  }

  async function findPrograms(): Promise<ProgramEntry[]> {
    const shipped =
      manifest &&
      (await loadManifest(manifest, (url) =>
        cachedFile(url, signal).catch(() => fetch(url, { signal })),
      ).catch(async (error) => {
        if (isUrl(manifest)) await Promise.allSettled([forgetFile(manifest)]);
        return warn('INVALID_MANIFEST', messageOf(error));
      }));
    const stored = key && (await readRecord(key).catch(noStore))?.manifest;
    return [shipped, stored].flatMap((found) => (found ? found.programs : []));
  }

  async function replay(): Promise<void> {
    const entries = (await findPrograms()).filter(({ language }) => language === 'glsl');
    programs.total = entries.length;
    if (!entries.length) return;
    // A browser update empties its shader cache, so it starts the count afresh.
    const name = ['replayed', hash(navigator.userAgent + JSON.stringify(entries))];
    let done = (programs.reused = (await readRecord(name).catch(noStore))?.replayed ?? 0);
    if (done >= entries.length) return;
    const context = openOffscreen();
    if (!context) return warn('NO_WEBGL', 'This worker has no WebGL 2.');
    let saving = true;
    for (const entry of entries.slice(done)) {
      const linked = signal.aborted ? undefined : await context.replay(entry, () => signal.aborted);
      if (linked === undefined) {
        warn('NO_WEBGL', 'The WebGL context was lost.');
        break;
      }
      programs[linked ? 'compiled' : 'failed']++;
      done++;
      saving &&= !!(await updateRecord(name, () => ({ replayed: done })).then(() => true, noStore));
    }
    context.close();
  }

  const work = (): Promise<unknown> =>
    Promise.all([
      ...[...new Set(files)].map(store),
      replay().catch((error) => warn('REPLAY_FAILED', messageOf(error))),
    ]);
  turn = navigator.locks?.request('tfjs-warmup', { signal }, work) ?? turn.then(work);
  await turn.catch((error) => warn('REPLAY_FAILED', messageOf(error)));
  return report;
}
