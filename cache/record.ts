import type { Device } from '../warmup/device.js';
import type { Warning } from '../warmup/error.js';
import type { Environment, Manifest, ProgramEntry } from '../warmup/manifest.js';
import { manifestOf, type Recording } from '../warmup/session/recording.js';
import { within } from '../warmup/util/clock.js';
import { mergeManifests, sameEnvironment } from './merge.js';
import { readRecord, updateRecord, type Change, type Contents, type StoreError } from './store.js';

export type CacheStatus = 'hit' | 'miss' | 'stale' | 'off' | 'unavailable';

/**
 * How long a call waits for a read or a write before it goes on without the store. A working store
 * answers in milliseconds, so half a second leaves room for a busy device.
 */
const GRACE_MS = 500;

/**
 * A call's permission to use the store, and its way to warn. The object outlives the call, so it
 * must hold neither the session nor the model.
 */
export interface Access {
  /** Is asked before each use of the store, since the app may turn storage off at any time. */
  isAllowed(): boolean;
  warn(code: Warning['code'], message: string): void;
}

/** Gives the manifest that takes the place of a record that does not exist yet, if there is one. */
type StandIn = () => Promise<Manifest | undefined>;

/** Reads and writes the record of one key. Trouble with the store is a warning, never a failure. */
export class StoredRecord {
  readonly key: string;
  readonly contents: Promise<Contents | undefined>;
  readonly #access: Access;
  /** Resolves as `contents` does, or to `undefined` if the read takes longer than `GRACE_MS`. */
  readonly #inTime: Promise<Contents | undefined>;
  #standIn?: Manifest;
  #hasAnswered = false;
  #trouble?: StoreError['code'];
  #change?: Change;
  #writing?: Promise<void>;

  private constructor(key: string, access: Access, standIn?: StandIn) {
    this.key = key;
    this.#access = access;
    this.contents = readRecord(key)
      .then(
        async (found) =>
          found ?? ((this.#standIn = await standIn?.()) && { manifest: this.#standIn }),
      )
      .catch((error) => this.#failed(error))
      .finally(() => (this.#hasAnswered = true));
    this.#inTime = within(GRACE_MS, this.contents);
  }

  /** Starts to read, if there is a key and the store may be used. */
  static open(
    key: string | undefined,
    access: Access,
    standIn?: StandIn,
  ): StoredRecord | undefined {
    return key && access.isAllowed() ? new StoredRecord(key, access, standIn) : undefined;
  }

  /**
   * The record's programs, unless they are of another environment. The likeliest to be needed come first: the
   * latest visit's in its order of need, and then the others from the most recently used on.
   */
  async programsFor(environment: Environment): Promise<ProgramEntry[]> {
    const { manifest, latest = 0 } = (await this.contents) ?? {};
    if (!manifest || !sameEnvironment(manifest.environment, environment)) return [];
    const older = manifest.programs.slice(0, Math.max(0, manifest.programs.length - latest));
    return [...manifest.programs.slice(older.length), ...older.reverse()];
  }

  /**
   * Merges what this visit has used into the record. Every list of programs is stored this way.
   * `recordings` is called inside the transaction, and the last recording counts as the most
   * recent.
   */
  merge(environment: Environment, device: Device, recordings: () => Recording[]): void {
    this.write(({ manifest: older = this.#standIn }) => {
      const used = recordings();
      const merged = mergeManifests(older, manifestOf(environment, device, ...used));
      const programs = merged.programs.filter(({ source }) => !device.wasRefused(source));
      return { manifest: { ...merged, programs }, latest: used.at(-1)!.sources.length };
    });
  }

  /**
   * Schedules a write. Calls that come before the transaction runs share it, and only the last
   * call's `change` is applied.
   */
  write(change: Change): void {
    const isPending = !!this.#change;
    this.#change = change;
    if (!isPending) this.#writing = this.#write();
  }

  /** Waits briefly for the store, and says what it held. For a call that has no other work left. */
  async finish(isOfUse: (manifest: Manifest) => boolean): Promise<CacheStatus> {
    const { manifest } = (await this.#inTime) ?? {};
    // A store that has returned a manifest evidently works. Otherwise we wait for the pending
    // write, whose failure would show that the store is unavailable.
    if (this.#hasAnswered) await (manifest ?? within(GRACE_MS, this.#writing));
    else this.#access.warn('STORAGE_UNAVAILABLE', 'IndexedDB did not answer in time to be of use.');
    if (!this.#hasAnswered || this.#trouble === 'STORAGE_UNAVAILABLE') return 'unavailable';
    const found = manifest ?? (await this.contents)?.manifest;
    return this.#trouble ? 'stale' : !found ? 'miss' : isOfUse(found) ? 'hit' : 'stale';
  }

  /**
   * Writes the pending change. If the record has been read, nothing is awaited before the database
   * is opened, so any later use of the store comes after this write.
   */
  async #write(): Promise<void> {
    if (!this.#hasAnswered) await this.contents;
    const isWritable = !this.#trouble || this.#trouble === 'STORAGE_DAMAGED';
    if (!isWritable || !this.#access.isAllowed()) return void (this.#change = undefined);
    const inTurn: Change = (old) => {
      const change = this.#change!;
      this.#change = undefined;
      return change(old);
    };
    await updateRecord(this.key, inTurn).catch((error) => this.#failed(error));
  }

  #failed({ code, message }: StoreError): undefined {
    this.#trouble = code;
    this.#access.warn(code, message);
  }
}
