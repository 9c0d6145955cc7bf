import type { Device } from '../warmup/device.js';
import type { Warning } from '../warmup/error.js';
import type { Environment, Manifest } from '../warmup/manifest.js';
import { within } from '../warmup/util/clock.js';
import { mergeManifests, sameEnvironment } from './merge.js';
import { readRecord, updateRecord, type Change, type Contents, type StoreError } from './store.js';

export type CacheStatus = 'hit' | 'miss' | 'stale' | 'off' | 'unavailable';

/** A sound store answers in milliseconds. A call that has nothing left to do waits this long for it. */
const GRACE_MS = 500;

/** How a call may use the store. It outlives the call, so it must hold neither the session nor the model. */
export interface Access {
  /** The app may turn storage off at any time. */
  isAllowed(): boolean;
  warn(code: Warning['code'], message: string): void;
}

/** Reads and writes the record of one key. Trouble with the store is a warning, never a failure. */
export class StoredRecord {
  readonly key: string;
  readonly contents: Promise<Contents | undefined>;
  readonly #access: Access;
  /** The same, or nothing once the store's time is up. */
  readonly #inTime: Promise<Contents | undefined>;
  #hasAnswered = false;
  #trouble?: StoreError['code'];
  #change?: Change;
  #writing?: Promise<void>;

  private constructor(key: string, access: Access) {
    this.key = key;
    this.#access = access;
    this.contents = readRecord(key)
      .catch((error) => this.#failed(error))
      .finally(() => (this.#hasAnswered = true));
    this.#inTime = within(GRACE_MS, this.contents);
  }

  /** Starts to read, if there is a key and the store may be used. */
  static open(key: string | undefined, access: Access): StoredRecord | undefined {
    return key && access.isAllowed() ? new StoredRecord(key, access) : undefined;
  }

  /** The manifest, unless it is of another environment. */
  async manifestFor(environment: Environment): Promise<Manifest | undefined> {
    const { manifest } = (await this.contents) ?? {};
    return manifest && sameEnvironment(manifest.environment, environment) ? manifest : undefined;
  }

  /** Puts what this visit has used before what the record holds. `used` is asked only in the transaction. */
  add(used: () => Manifest, device: Pick<Device, 'wasRefused'>): void {
    this.write((old) => {
      const merged = mergeManifests(old.manifest, used());
      const programs = merged.programs.filter(({ source }) => !device.wasRefused(source));
      return { manifest: { ...merged, programs } };
    });
  }

  /** Calls until the transaction runs share it, and the last one's change is made. */
  write(change: Change): void {
    const isPending = !!this.#change;
    this.#change = change;
    if (!isPending) this.#writing = this.#write();
  }

  /** For a call with no other work left: waits briefly for the store, and says what it had. */
  async finish(isOfUse: (manifest: Manifest) => boolean): Promise<CacheStatus> {
    const { manifest } = (await this.#inTime) ?? {};
    // A store that has given a record has shown that it works.
    if (this.#hasAnswered) await (manifest ?? within(GRACE_MS, this.#writing));
    else this.#access.warn('STORAGE_UNAVAILABLE', 'IndexedDB did not answer in time to be of use.');
    if (!this.#hasAnswered || this.#trouble === 'STORAGE_UNAVAILABLE') return 'unavailable';
    const found = manifest ?? (await this.contents)?.manifest;
    return this.#trouble ? 'stale' : !found ? 'miss' : isOfUse(found) ? 'hit' : 'stale';
  }

  /** Once the record has been read, whatever uses the store after this comes after its transaction. */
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
