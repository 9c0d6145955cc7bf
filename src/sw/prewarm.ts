import { cachedManifest } from '../../cache/cached-manifest.js';
import { isHttp } from '../../cache/files.js';
import { isUrl, loadManifest, type ManifestSource } from '../../cache/load.js';
import type { Manifest } from '../../warmup/manifest.js';
import { cacheFiles, type FileJob } from '../../cache/model-files.js';
import { keepOnly } from '../../cache/replace-files.js';
import { readRecord } from '../../cache/store.js';
import { messageOf, WarmupError, type Warning, type WarningCode } from '../../warmup/error.js';
import { isCurrent } from '../../warmup/glsl/revision.js';
import { replay, type Replayed } from './replay.js';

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

export interface WorkerReport extends Replayed {
  /** False if time ran out. Call again to go on. */
  finished: boolean;
  /** The URLs that are now in the cache. */
  files: string[];
  warnings: Warning[];
}

const absolute = (url: string | URL): URL => new URL(url, location.href);

/** Caches a model's files and replays its manifest. Only a mistake in the options makes it reject. */
export async function prewarm(options: WorkerOptions = {}): Promise<WorkerReport> {
  const { manifest, key = '', files = [], timeoutMs = DEFAULT_BUDGET_MS, ...rest } = options;
  const fits =
    Array.isArray(files) && files.every(isUrl) && timeoutMs >= 0 && typeof key === 'string';
  if (!fits || Object.keys(rest).length) {
    const usage = '{manifest, key: string, files: URL[], timeoutMs: number}';
    throw new WarmupError(
      'INVALID_OPTION',
      `prewarm() takes ${usage}, not ${JSON.stringify(options)}`,
    );
  }

  const signal = AbortSignal.timeout(Math.min(Math.ceil(timeoutMs), 2 ** 31 - 1));
  const done = { programs: { total: 0, compiled: 0, reused: 0, failed: 0 }, specialised: 0 };
  const warnings: Warning[] = [];

  /** Turns a failure into a warning. Once time is out, that is the cause of every failure. */
  const warn =
    (code: WarningCode, subject = '') =>
    (error: unknown): undefined => {
      if (!signal.aborted) warnings.push({ code, message: subject + messageOf(error) });
    };

  const shipped = (source: ManifestSource): Promise<Manifest> =>
    isUrl(source) ? cachedManifest(absolute(source).href, signal) : loadManifest(source);

  async function replayAll(): Promise<void> {
    const entries = [
      manifest && (await shipped(manifest).catch(warn('INVALID_MANIFEST'))),
      key && (await readRecord(key).catch(warn('STORAGE_UNAVAILABLE')))?.manifest,
    ].flatMap((found) =>
      found && isCurrent(found.environment)
        ? found.programs.filter(({ language }) => language === 'glsl')
        : [],
    );
    if (entries.length) await replay(entries, done, signal, (code, message) => warn(code)(message));
  }

  const job: FileJob = { signal, named: new Set(), cached: new Set() };
  let unfinishedFile: string | URL | undefined;

  async function storeAll(): Promise<void> {
    const store = async (url: URL): Promise<void> => {
      // An extension's own files are on the disk already, and a copy would outlive an update.
      if (isHttp(url) && !job.named.has(url.href)) await cacheFiles(url, job);
    };
    // Models come first, so that a shard that is listed too is replaced with its model.
    const isJson = (file: string | URL): number => +/\.json\b/.test(`${file}`);
    for (const file of [...files].sort((a, b) => isJson(b) - isJson(a))) {
      if (!signal.aborted) unfinishedFile = file;
      await Promise.resolve(file)
        .then(absolute)
        .then(store)
        .catch(warn('FILE_FAILED', `${file}: `));
    }
    unfinishedFile = undefined;
    if (!job.named.size) return;
    if (isUrl(manifest)) job.named.add(absolute(manifest).href);
    await keepOnly(job.named, !job.isOffline && !signal.aborted).catch(warn('STORAGE_UNAVAILABLE'));
  }

  const work = (): Promise<unknown> =>
    Promise.all([storeAll(), replayAll().catch(warn('REPLAY_FAILED'))]);
  // The lock is shared by every tab and every version of the worker. A download that outlasts the
  // budget keeps it, so the next call waits for that download and does not start it again.
  await Promise.race([
    navigator.locks.request('tfjs-warmup', { signal }, work).catch(warn('REPLAY_FAILED')),
    new Promise((resolve) => (signal.onabort = resolve)),
  ]);
  if (signal.aborted) {
    const message = `${unfinishedFile ?? 'prewarm()'} needs more time. Call again, or raise timeoutMs.`;
    warnings.push({ code: 'OUT_OF_TIME', message });
  }
  return { finished: !signal.aborted, ...structuredClone(done), files: [...job.cached], warnings };
}
