import { sameEnvironment } from '../cache/merge.js';
import { StoredRecord, type Access, type CacheStatus } from '../cache/record.js';
import { reviewShipped, shippedManifest, type ManifestUse } from '../cache/shipped.js';
import { Visit } from '../cache/visit.js';
import type { Wish } from '../warmup/build/wish.js';
import { messageOf } from '../warmup/error.js';
import { isCurrent } from '../warmup/glsl/revision.js';
import type { Manifest } from '../warmup/manifest.js';
import type { MissWatcher } from '../warmup/owner/misses.js';
import { loadPrograms } from '../warmup/run/load.js';
import { replay } from '../warmup/run/replay.js';
import { Recording } from '../warmup/session/recording.js';
import type { Session } from '../warmup/session/session.js';
import { tfjsVersion, type Tensor } from '../warmup/tfjs/engine.js';
import { delay } from '../warmup/util/clock.js';
import { awaitedLater } from '../warmup/util/values.js';
import type { PrewarmOptions } from './options.js';

/**
 * How long a target must stay pending before we take it to be downloading, and guess at its
 * programs. The wait lets a promise that is nearly settled finish first, and is short beside a
 * download.
 */
const LOAD_GRACE_MS = 30;
/**
 * How many of a record's unbuilt programs stay wished for after the call. The target did not need
 * these programs, so the bound keeps a large record from occupying the compiler for long.
 */
const MAX_LATE_PROGRAMS = 64;

/** What one warm-up takes from its shipped manifest and its record, and what it adds to the record. */
export class Hints {
  record?: StoredRecord;
  readonly #session: Session;
  readonly #access: Access;
  readonly #options: PrewarmOptions;
  #shipped?: Promise<Manifest | undefined>;
  #expected?: Wish;

  constructor(session: Session, access: Access, options: PrewarmOptions) {
    this.#session = session;
    this.#access = access;
    this.#options = options;
  }

  /** Starts to read the record of `key`. Does nothing if a record is open already. */
  open(key: string | undefined): void {
    this.record ??= StoredRecord.open(key, this.#access);
  }

  /**
   * Wishes for the shipped manifest's programs. If the target is still loading, also wishes for the
   * record's programs, or failing that, for the programs that most models need.
   */
  start(isLoading: () => boolean): void {
    const visit = this.#visit();
    const { manifest } = this.#options;
    if (isLoading()) this.#session.device.assumeIdle();
    if (manifest) this.#shipped = awaitedLater(this.#replayShipped(manifest, isLoading));
    if (isLoading()) void awaitedLater(this.#expectWhileLoading(visit, isLoading));
  }

  /**
   * Waits for the shipped manifest and the queued work, saves what the target used, and reports how
   * well the record and the shipped manifest fitted the target.
   */
  async finish(weights: Tensor[]): Promise<{ cache: CacheStatus; manifest?: ManifestUse }> {
    const { record } = this;
    const session = this.#session;
    const { device, lifetime, recorder } = session;
    const { environment } = this.#visit();
    const shipped = await this.#shipped;
    await session.drained();
    record?.merge(environment, device, () => [recorder.recording]);
    const fits = (stored: Manifest): boolean => sameEnvironment(stored.environment, environment);
    const status = (await lifetime.race(record?.finish(fits))) ?? 'off';
    if (status === 'hit' && !this.#expected) await this.#expectStored();
    this.#expected?.keep(({ source }) => !device.has(source));
    this.#expected?.keep((_, index) => index < MAX_LATE_PROGRAMS);

    if (!shipped) return { cache: status };
    const isStale = status === 'miss' && !isCurrent(shipped.environment);
    const manifest = reviewShipped(session, shipped, environment, weights);
    return { cache: isStale ? 'stale' : status, manifest };
  }

  /**
   * Gives a watcher that stores each later miss in the record. Misses rank below the target's own
   * programs, which the next visit is more certain to need.
   */
  learner(): MissWatcher {
    const { record } = this;
    const { device } = this.#session;
    const { recording } = this.#session.recorder;
    const environment = this.#visit().environment;
    let missed = new Recording();
    return (use, op) => {
      if (!record) return;
      missed.addOp(op);
      missed.addProgram(device, use, op.kernel);
      record.merge(environment, device, () => {
        const used = [missed, recording];
        missed = new Recording();
        return used;
      });
    };
  }

  #visit(): Visit {
    return Visit.of(this.#session.owner, this.#access, tfjsVersion(this.#options.tf));
  }

  /**
   * Wishes for the record's programs. If no record or shipped manifest lists any, wishes for the
   * programs that most models need.
   */
  async #expectWhileLoading(visit: Visit, isLoading: () => boolean): Promise<void> {
    const [hasRecord] = await Promise.all([this.#expectStored(), delay(LOAD_GRACE_MS)]);
    if (hasRecord || (await visit.isReturn)) return;
    const shipped = await this.#shipped;
    if (!isLoading() || (shipped && isCurrent(shipped.environment))) return;
    const wish = visit.guess();
    this.#session.lifetime.atEnd(() => wish.withdraw());
  }

  /**
   * Wishes for the record's programs. Resolves to true if the record has any for this environment.
   */
  async #expectStored(): Promise<boolean> {
    const { device, lifetime, warnings } = this.#session;
    const programs =
      (await lifetime.race(this.record?.programsFor(this.#visit().environment))) ?? [];
    if (programs.length) {
      this.#expected ??= loadPrograms(device, 'expected', programs, (...it) => warnings.add(...it));
    }
    return programs.length > 0;
  }

  async #replayShipped(
    source: NonNullable<PrewarmOptions['manifest']>,
    isLoading: () => boolean,
  ): Promise<Manifest | undefined> {
    const session = this.#session;
    const { lifetime, warnings } = session;
    const refuse = (error: unknown): undefined =>
      void warnings.add('INVALID_MANIFEST', messageOf(error));
    const manifest = await lifetime.race(shippedManifest(source, warnings).catch(refuse));
    if (!manifest || !isCurrent(manifest.environment)) return manifest;
    await replay(session, manifest.programs, (done, total) => {
      // The replay fills the first half of the progress bar, and reports only while the target
      // loads. After that, the target's own steps measure progress better.
      if (isLoading()) session.progress('replay', done, total, 0.5);
    });
    return manifest;
  }
}
