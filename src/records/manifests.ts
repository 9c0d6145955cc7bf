import { deadline, delay } from '../../cache/clock.js';
import type { Environment, Manifest, ProgramEntry } from '../../cache/manifest.js';
import { messageOf } from '../../warmup/error.js';
import type { MissWatcher } from '../../warmup/owner/misses.js';
import { buildUntilNeeded, buildWhenQuiet } from '../../warmup/owner/spare-time.js';
import { environmentOf } from '../../warmup/run/flags.js';
import { replay } from '../../warmup/run/replay.js';
import type { Session } from '../../warmup/session/session.js';
import { tfjsVersion, type Tensor } from '../../warmup/tfjs/engine.js';
import { awaitedLater } from '../../warmup/util/values.js';
import type { PrewarmOptions } from '../options.js';
import { adding, learner, type Destination } from './learner.js';
import { shippedManifest, type Recall } from './recall.js';
import { reviewShipped, type ManifestUse } from './shipped.js';

/** A target that has neither arrived nor drawn after this long is taken to be downloading. */
const LOAD_GRACE_MS = 30;
/** How much of a record is replayed behind the app, and for how long that is tried. */
const MAX_LATE_PROGRAMS = 64;
const LATE_MS = 60_000;

/** What one warm-up does with the shipped manifest and the stored one. */
export class Manifests {
  readonly #session: Session;
  readonly #recall: Recall;
  readonly #options: PrewarmOptions;
  #shipped?: Manifest;
  #replaying: Promise<unknown> = Promise.resolve();
  /** The early save, and how much the call had found by then. */
  #saving?: { done: Promise<void>; findings: number };

  constructor(session: Session, recall: Recall, options: PrewarmOptions) {
    this.#session = session;
    this.#recall = recall;
    this.#options = options;
  }

  /**
   * Starts to replay the shipped manifest, beside the run. While the target `isLoading`, the stored
   * one follows, or with neither, the programs that most models need.
   */
  startReplays(isLoading: () => boolean): void {
    const session = this.#session;
    const { owner, device, lifetime, tally } = session;
    const { drawCount } = device;
    const shipped = awaitedLater(lifetime.race(this.#shippedPrograms()));
    // Once the target runs, its own steps are the better measure.
    const showProgress = (done: number, total: number): void => {
      if (isLoading()) session.progress('replay', done, total, 0.5);
    };
    const replayShipped = async (): Promise<void> => {
      const entries = await shipped;
      if (!entries.length) return;
      await session.stopwatch.time('replay', () => replay(session, entries, showProgress));
    };
    const fillTime = async (): Promise<void> => {
      const waits = Promise.all([this.#stored(), this.#replaying, delay(LOAD_GRACE_MS)]);
      const [stored] = await lifetime.race(waits);
      const entries = stored.length || (await shipped).length ? stored : device.commonPrograms();
      const isWanted = (): boolean => isLoading() && device.drawCount === drawCount;
      await buildUntilNeeded(owner, entries, isWanted, ({ source }) => tally.spare(source));
    };
    this.#replaying = awaitedLater(replayShipped());
    if (isLoading()) void awaitedLater(fillTime());
  }

  startSave(): void {
    this.#saving = { done: awaitedLater(this.#save()), findings: this.#findings() };
  }

  /** Waits for the shipped manifest's replay, and says how well it fitted a target with these weights. */
  async review(weights: Tensor[]): Promise<ManifestUse | undefined> {
    const session = this.#session;
    await this.#replaying;
    await session.drained();
    const shipped = this.#shipped;
    return shipped && reviewShipped(session, shipped, this.#environment(), weights);
  }

  /** Stores the misses from now on, if there is a store. */
  learner(): MissWatcher | undefined {
    const { recording } = this.#session.recorder;
    return this.#recall.isWritable ? learner(this.#destination(), recording) : undefined;
  }

  /** Ends the save. What earlier visits used, and this one has not, then replays behind the app. */
  async finish(): Promise<void> {
    const { lifetime, device } = this.#session;
    await lifetime.race(this.#recall.stopWaiting());
    const stored = await this.#stored();
    const { done, findings } = this.#saving!;
    const saved = findings === this.#findings() ? done : done.then(() => this.#save());
    await lifetime.race(this.#recall.waitFor(saved));
    this.#replayLater(stored.filter(({ source }) => !device.has(source)));
  }

  /** It outlives its call, so its scope must hold neither the session nor the model. */
  #replayLater(programs: ProgramEntry[]): void {
    const isOverdue = deadline(LATE_MS);
    const some = programs.slice(0, MAX_LATE_PROGRAMS);
    void buildWhenQuiet(this.#session.owner, some, () => !isOverdue());
  }

  /** It grows when the driver refuses a program, or when another one is used. */
  #findings(): number {
    const { recorder, tally } = this.#session;
    return tally.refusals + recorder.recording.sources.length;
  }

  #destination(): Destination {
    const { device } = this.#session;
    return { key: this.#recall.key!, environment: this.#environment(), device };
  }

  #save(): Promise<void> {
    const { recorder, tally } = this.#session;
    return this.#recall.update(() =>
      adding(this.#destination(), [recorder.recording], (source) => tally.wasRefused(source)),
    );
  }

  #environment(): Environment {
    return environmentOf(this.#session.owner, tfjsVersion(this.#options.tf));
  }

  #stored(): Promise<ProgramEntry[]> {
    return this.#recall.programs(this.#environment());
  }

  async #shippedPrograms(): Promise<ProgramEntry[]> {
    const { manifest } = this.#options;
    try {
      if (!manifest) return [];
      this.#shipped = await shippedManifest(manifest);
      return this.#recall.shipped(this.#shipped).flatMap(({ programs }) => programs);
    } catch (error) {
      this.#session.warnings.add('INVALID_MANIFEST', messageOf(error));
      return [];
    }
  }
}
