import { isUrl, loadManifest, type ManifestSource } from '../../cache/load.js';
import { currentRelease, JOB_LOCK, locked } from '../../cache/releases/pins.js';
import { copyAt } from '../../cache/releases/release.js';
import { Server } from '../../cache/releases/server.js';
import { keepManifest, updateFiles } from '../../cache/releases/update.js';
import { readRecord } from '../../cache/store.js';
import { messageOf, WarmupError, type Warning, type WarningCode } from '../../warmup/error.js';
import { isCurrent } from '../../warmup/glsl/revision.js';
import type { Manifest } from '../../warmup/manifest.js';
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

/** The Cache API takes only HTTP. An extension's own files are on the disk already, and need no copy. */
const isCacheable = (url: string): boolean => url.startsWith('http');

const absolute = (url: string | URL): string => new URL(url, location.href).href.split('#')[0];

function checkOptions(options: WorkerOptions): void {
  const { key = '', files = [], timeoutMs = 0 } = options;
  const areKnown = Object.keys(options).every((name) =>
    /^(manifest|key|files|timeoutMs)$/.test(name),
  );
  const fits =
    Array.isArray(files) && files.every(isUrl) && timeoutMs >= 0 && typeof key === 'string';
  if (fits && areKnown) return;
  const usage = '{manifest, key: string, files: URL[], timeoutMs: number}';
  throw new WarmupError(
    'INVALID_OPTION',
    `prewarm() takes ${usage}, not ${JSON.stringify(options)}`,
  );
}

/** Caches a model's files and replays its manifest. Only a mistake in the options makes it reject. */
export async function prewarm(options: WorkerOptions = {}): Promise<WorkerReport> {
  checkOptions(options);
  const programs = { total: 0, compiled: 0, reused: 0, failed: 0 };
  const report: WorkerReport = {
    finished: false,
    programs,
    specialised: 0,
    files: [],
    warnings: [],
  };
  if (!AbortSignal.timeout || !navigator.locks) {
    const message = 'prewarm() needs Chrome 103, Firefox 102 or Safari 16, and did nothing here.';
    return { ...report, warnings: [{ code: 'OLD_BROWSER', message }] };
  }

  const { timeoutMs = DEFAULT_BUDGET_MS } = options;
  const signal = AbortSignal.timeout(Math.min(Math.ceil(timeoutMs), 2 ** 31 - 1));
  const job = new Job(options, report, signal);
  // The lock is shared by every tab and every version of the worker. A download that outlasts the
  // budget keeps it, so the next call waits for that download and does not start it again.
  await Promise.race([
    navigator.locks.request(JOB_LOCK, { signal }, () => job.run()).catch(job.warn('REPLAY_FAILED')),
    new Promise((resolve) => (signal.onabort = resolve)),
  ]);
  if (signal.aborted) {
    const subject = job.unfinishedFile ?? 'prewarm()';
    const message = `${subject} did not finish within timeoutMs. Call prewarm() again, and it goes on from here.`;
    report.warnings.push({ code: 'OUT_OF_TIME', message });
  }
  return structuredClone({ ...report, finished: !signal.aborted });
}

/** The work of one call, which it notes in the report as it goes. */
class Job {
  readonly #options: WorkerOptions;
  readonly #report: WorkerReport;
  readonly #budget: AbortSignal;
  #server?: Server;
  /** A manifest that came from the network, and is to be cached. */
  #fetchedManifest?: [url: string, file: Response];

  constructor(options: WorkerOptions, report: WorkerReport, budget: AbortSignal) {
    this.#options = options;
    this.#report = report;
    this.#budget = budget;
  }

  get unfinishedFile(): string | undefined {
    return [...(this.#server?.pending ?? [])][0];
  }

  /** Turns a failure into a warning. Once time is out, that is the cause of every failure. */
  warn(code: WarningCode): (error: unknown) => undefined {
    return (error) => {
      if (!this.#budget.aborted) this.#report.warnings.push({ code, message: messageOf(error) });
    };
  }

  async run(): Promise<void> {
    await Promise.all([
      this.#cacheFiles().catch(this.warn('STORAGE_UNAVAILABLE')),
      this.#replay().catch(this.warn('REPLAY_FAILED')),
    ]);
    // The replay did not need the copy, so a cache that refuses it is no failure.
    if (this.#fetchedManifest) await keepManifest(...this.#fetchedManifest).catch(() => {});
  }

  async #cacheFiles(): Promise<void> {
    const { files = [], manifest } = this.#options;
    const urls = files.flatMap((file) => {
      try {
        return absolute(file);
      } catch (error) {
        return this.warn('FILE_FAILED')(`${file}: ${messageOf(error)}`) ?? [];
      }
    });
    const listed = [...new Set(urls.filter(isCacheable))];
    if (!listed.length) return;
    const server = (this.#server = new Server(this.#budget));
    const updating = updateFiles(listed, server, isUrl(manifest) ? absolute(manifest) : undefined);
    const { cached, failures } = await updating.finally(() => server.close());
    this.#report.files = cached;
    failures.forEach(this.warn('FILE_FAILED'));
  }

  async #replay(): Promise<void> {
    const { manifest, key } = this.#options;
    const entries = [
      manifest && (await this.#load(manifest).catch(this.warn('INVALID_MANIFEST'))),
      key && (await readRecord(key).catch(this.warn('STORAGE_UNAVAILABLE')))?.manifest,
    ].flatMap((found) => (found && isCurrent(found.environment) ? found.programs : []));
    const warn = (code: WarningCode, message: string): void => this.warn(code)(message);
    if (entries.length) await replay(entries, this.#report, this.#budget, warn);
  }

  /** Loads a manifest from the network, or when offline, from the current release. */
  async #load(source: ManifestSource): Promise<Manifest> {
    if (!isUrl(source)) return loadManifest(source);
    const url = absolute(source);
    let fetched: Response | undefined;
    const manifest = await loadManifest(url, () =>
      fetch(url, { cache: 'no-cache', signal: this.#budget }).then(
        (response) => (fetched = response).clone(),
        async (error) =>
          (await copyAt((await locked(currentRelease)).keys[url])) ?? Promise.reject(error),
      ),
    );
    if (fetched && isCacheable(url)) this.#fetchedManifest = [url, fetched];
    return manifest;
  }
}
