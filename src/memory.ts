import { loadManifest } from '../cache/load.js';
import type { Environment, ProgramEntry } from '../cache/manifest.js';
import { sameEnvironment } from '../cache/merge.js';
import { readRecord, type Contents, type StoreError } from '../cache/store.js';
import { messageOf } from '../warmup/error.js';
import { Journal } from '../warmup/journal.js';
import { watchMisses } from '../warmup/misses.js';
import { sleep } from '../warmup/util/scheduler.js';
import type { Session } from '../warmup/session.js';
import type { WarmupOptions } from './options.js';
import type { CacheStatus } from './report.js';
import { pendingWrites, saveJournal } from './storage.js';

/** Misses come in bursts, and one write serves a burst. */
const LEARN_DELAY_MS = 50;
/** A shipped manifest is only a hint, so a slow server must not hold the warm-up back for long. */
const MANIFEST_TIMEOUT_MS = 10_000;

/** What one call recalls from earlier visits and leaves for later ones. It never fails the call. */
export class Memory {
  status: CacheStatus = 'off';
  key?: string;
  private record?: Promise<Contents | undefined>;
  private writable = false;

  constructor(
    private readonly session: Session,
    private readonly options: WarmupOptions,
  ) {}

  /** Starts reading the record. The first key that it is given stays. */
  open(key: string | undefined): Promise<Contents | undefined> | undefined {
    // Node has no storage to lack.
    const isNode = !globalThis.indexedDB && !globalThis.location;
    if (!key || this.key || this.options.cache === false || isNode) return this.record;
    this.key = key;
    this.status = 'miss';
    this.writable = true;
    return (this.record = readRecord(key).catch((error) => this.trouble(error)));
  }

  /** The stored programs, unless they were recorded under another environment. */
  async stored(environment: Environment): Promise<ProgramEntry[]> {
    const manifest = (await this.session.race(this.record))?.manifest;
    if (!manifest) return [];
    this.status = sameEnvironment(manifest.environment, environment) ? 'hit' : 'stale';
    return this.status === 'hit' ? manifest.programs : [];
  }

  async shipped(): Promise<ProgramEntry[]> {
    const { manifest } = this.options;
    if (!manifest) return [];
    const get = (url: string | URL): Promise<Response> =>
      fetch(url, { signal: AbortSignal.timeout(MANIFEST_TIMEOUT_MS) });
    const loaded = loadManifest(manifest, get).catch((error) =>
      this.session.warn('INVALID_MANIFEST', messageOf(error)),
    );
    return (await this.session.race(loaded))?.programs ?? [];
  }

  /** Stores the session's journal, and from then on every miss. */
  async save(environment: Environment, name: string): Promise<void> {
    const { engine, device, journal } = this.session;
    const { onMiss } = this.options;
    const write = (seen: Journal): Promise<void> =>
      saveJournal(this.key!, environment, device.language ?? 'glsl', seen);
    let late: Journal | undefined;

    watchMisses(engine, device, name, (use, op) => {
      if (this.writable && !late) {
        const batch = (late = new Journal());
        const writing: Promise<unknown> = sleep(LEARN_DELAY_MS)
          .then(() => {
            late = undefined;
            return write(batch);
          })
          .catch((error) => this.trouble(error))
          .then(() => pendingWrites.delete(writing));
        pendingWrites.add(writing);
      }
      late?.addOp(op);
      late?.addProgram(use, op.kernel);
      const { kernel, inputShapes, outputShapes } = op;
      if (use.linked) onMiss?.(structuredClone({ kernel, inputShapes, outputShapes }));
    });
    if (this.writable) {
      await this.session.race(write(journal).catch((error) => this.trouble(error)));
    }
  }

  private trouble({ code, message }: StoreError): undefined {
    this.session.warn(code, message);
    this.status = code === 'STORAGE_UNAVAILABLE' ? 'unavailable' : 'stale';
    this.writable = code === 'STORAGE_DAMAGED';
  }
}
