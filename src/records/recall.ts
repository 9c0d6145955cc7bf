import { within } from '../../cache/clock.js';
import { loadManifest, type ManifestSource } from '../../cache/load.js';
import type { Environment, Manifest, ProgramEntry } from '../../cache/manifest.js';
import { sameEnvironment } from '../../cache/merge.js';
import { readRecord, recentManifests, updateRecord } from '../../cache/store.js';
import type { Change, Contents, StoreError, Tuning } from '../../cache/store.js';
import { isCurrent } from '../../warmup/glsl/revision.js';
import type { Warnings } from '../../warmup/session/warnings.js';
import { warnStale } from './shipped.js';

export type CacheStatus = 'hit' | 'miss' | 'stale' | 'off' | 'unavailable';

/** A shipped manifest is only a hint, so a slow server must not hold the call back for long. */
const MANIFEST_TIMEOUT_MS = 10_000;
/** A sound store answers in milliseconds. A call that has nothing left to do waits this long in all. */
const STORE_GRACE_MS = 500;
/** The part of that for which a call holds its run back, to learn the flags that `tune` stored. */
const TUNING_GRACE_MS = 250;
/** How many records count as "what recent visits used". */
const RECENT = 4;

/** A manifest that the app ships. Rejects, with the reason, if it is refused. */
export function shippedManifest(source: ManifestSource, isEssential = false): Promise<Manifest> {
  const download = new AbortController();
  const loading = loadManifest(source, (url) => fetch(url, { signal: download.signal }));
  if (isEssential) return loading;
  return within(MANIFEST_TIMEOUT_MS, loading, () => {
    download.abort(new Error(`it did not arrive in ${MANIFEST_TIMEOUT_MS} ms`));
    return loading;
  });
}

/** What one call recalls from earlier visits. Trouble with the store is a warning, never a failure. */
export class Recall {
  readonly #warnings: Warnings;
  readonly #isOn: boolean;
  #status: CacheStatus = 'off';
  #key?: string;
  /** The store's answer, however late. */
  #answer?: Promise<Contents | undefined>;
  /** The same, or nothing once the call has stopped waiting. */
  #record?: Promise<Contents | undefined>;
  /** Ends with the answer, or with the time that the store has for it. */
  #grace?: Promise<unknown>;
  /** Set until the answer comes. */
  #abandon?: () => void;
  #isWritable = false;
  #metOtherShaders = false;

  constructor(warnings: Warnings, cache = true) {
    // Node has no storage to lack.
    const isNode = !globalThis.indexedDB && !globalThis.location;
    this.#warnings = warnings;
    this.#isOn = cache && !isNode;
  }

  get status(): CacheStatus {
    const foundNothing = this.#status === 'miss' || this.#status === 'off';
    return this.#isOn && this.#metOtherShaders && foundNothing ? 'stale' : this.#status;
  }

  get isOn(): boolean {
    return this.#isOn;
  }

  /** The name in the store, once a record is open. */
  get key(): string | undefined {
    return this.#key;
  }

  /** Whether the call may store what it finds under `key`, as far as the store has said. */
  get isWritable(): boolean {
    return this.#isWritable;
  }

  /** Starts reading a record, and gives whether it did. The first key that it is given stays. */
  open(key: string | undefined): boolean {
    if (!key || this.#key || !this.#isOn) return false;
    this.#key = key;
    this.#status = 'miss';
    this.#isWritable = true;
    const abandoned = new Promise<undefined>(
      (resolve) => (this.#abandon = () => resolve(undefined)),
    );
    this.#answer = readRecord(key)
      .catch((error) => this.failed(error))
      .finally(() => (this.#abandon = undefined));
    this.#record = Promise.race([this.#answer, abandoned]);
    this.#grace = within(STORE_GRACE_MS, this.#answer);
    return true;
  }

  /** For a call with no other work left: it goes on without a record that has not come in time. */
  async stopWaiting(): Promise<void> {
    await this.#grace;
    if (!this.#abandon) return;
    this.#abandon();
    this.#status = 'unavailable';
    this.#warnings.add('STORAGE_UNAVAILABLE', 'IndexedDB did not answer in time to be of use.');
  }

  /** Changes the open record once it has been read. `change` is made only then. */
  async update(change: () => Change): Promise<void> {
    await this.#answer;
    if (!this.#isWritable) return;
    await updateRecord(this.#key!, change()).catch((error) => this.failed(error));
  }

  /** Waits briefly for updates, which go on after that. A store that is silent gets no more time. */
  async waitFor(updating: Promise<void>): Promise<void> {
    if (!this.#abandon) await within(STORE_GRACE_MS, updating);
  }

  /** What `tune` found best for a backend. */
  async tuning(backend: string): Promise<Tuning | undefined> {
    const record = await within(TUNING_GRACE_MS, this.#record);
    return record?.tunings?.find((tuning) => tuning.backend === backend);
  }

  /** The open record's programs, most recently used first, unless they are of another environment. */
  async programs(environment: Environment): Promise<ProgramEntry[]> {
    const { manifest } = (await this.#record) ?? {};
    const fits = manifest && sameEnvironment(manifest.environment, environment);
    if (manifest && this.#status !== 'hit') this.#status = fits ? 'hit' : 'stale';
    return fits ? [...manifest.programs].reverse() : [];
  }

  /** The open record's manifest, or with none open, those that recent visits used. */
  async manifests(): Promise<Manifest[]> {
    if (!this.#isOn) return [];
    if (!this.#record) this.#status = 'miss';
    const found = await (this.#record?.then((record) => record?.manifest) ??
      recentManifests(RECENT).catch((error) => this.failed(error)));
    const manifests = this.#current([found ?? []].flat());
    if (manifests.length) this.#status = 'hit';
    return manifests;
  }

  /** A list of the shipped manifest, or an empty one and a warning if none of it is of use. */
  shipped(manifest: Manifest): Manifest[] {
    const kept = this.#current([manifest]);
    if (!kept.length) {
      warnStale(this.#warnings, 'holds the shaders of an older or newer tfjs-warmup');
    }
    return kept;
  }

  /** Leaves out the manifests that hold another release's shaders, and counts them as stale. */
  #current(manifests: Manifest[]): Manifest[] {
    const kept = manifests.filter(({ environment }) => isCurrent(environment));
    this.#metOtherShaders ||= kept.length < manifests.length;
    return kept;
  }

  failed({ code, message }: StoreError): undefined {
    this.#warnings.add(code, message);
    this.#status = code === 'STORAGE_UNAVAILABLE' ? 'unavailable' : 'stale';
    this.#isWritable = code === 'STORAGE_DAMAGED';
  }
}
