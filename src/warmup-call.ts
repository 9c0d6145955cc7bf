import { delay } from '../cache/clock.js';
import type { Environment, Manifest, ProgramEntry } from '../cache/manifest.js';
import { messageOf } from '../warmup/error.js';
import { applyFlags, environmentOf, type FlagChanges } from '../warmup/run/flags.js';
import { followingBackend, noteWarmed, runFunction } from '../warmup/run/functions.js';
import { planJobs, unsampledText, type Job } from '../warmup/run/inputs.js';
import { runModels } from '../warmup/run/models.js';
import { replay } from '../warmup/run/replay.js';
import { adaptersFor, holdsModels, type Target } from '../warmup/run/targets.js';
import { Journal } from '../warmup/session/journal.js';
import { Misses } from '../warmup/session/misses.js';
import type { Session } from '../warmup/session/session.js';
import { isKnownEngine, tfjsVersion, type Engine, type Tensor } from '../warmup/tfjs/engine.js';
import type { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { awaitedLater } from '../warmup/util/values.js';
import type { WarmupOptions } from './options.js';
import { keyOfFunction, keyOfModels, keyOfOps } from './records/keys.js';
import { LateReplay } from './records/late-replay.js';
import { Learner } from './records/learner.js';
import { Recall, shippedManifest } from './records/recall.js';
import { addingJournal, type Destination } from './records/save.js';
import { reviewShipped, type ManifestUse } from './records/shipped.js';
import type { Report } from './report.js';

/** A target that has neither arrived nor drawn after this long is taken to be downloading. */
const LOAD_GRACE_MS = 30;

/** What the steps in `warmup.ts` do, and what they hand on to each other. */
export class WarmupCall {
  readonly #session: Session;
  readonly #engine: Engine;
  readonly #target: Target;
  readonly #options: WarmupOptions;
  readonly #recall: Recall;
  readonly #replays: Promise<void>[] = [];
  /** Known once the models are. */
  #jobs?: Job[];
  /** What the call is known by, in the store and among the watchers of misses. */
  #name?: string;
  #genericShaders = true;
  /** Whether the target is a promise that has not settled yet. */
  #isLoading: boolean;
  /** The stored programs that the call does not wait for. */
  #spare: ProgramEntry[] = [];
  #hasReplayed = false;
  #hasRun = false;
  #shipped?: Manifest;
  /** The early save, and how much the call had found by then. */
  #saving?: { done: Promise<void>; findings: number };

  constructor(session: Session, engine: Engine, target: Target, options: WarmupOptions) {
    this.#session = session;
    this.#engine = engine;
    this.#target = target;
    this.#options = options;
    this.#recall = new Recall(session.warnings, options.cache !== false && isKnownEngine(engine));
    this.#name = options.key;
    this.#isLoading = target.kind === 'promise';
    if (target.kind === 'models') this.#plan(target.models);
    if (target.kind === 'function') this.#name ??= keyOfFunction(target.run);
    this.#recall.open(this.#name);
  }

  /** Of the models, once they are known. */
  get weights(): Tensor[] {
    return this.#jobs?.flatMap(({ adapter }) => adapter.weights()) ?? [];
  }

  /** Sets the flags, attaches the session, and gives the flags that it changed. */
  async configure(backend: PinnedBackend): Promise<FlagChanges> {
    const { key, genericShaders, shapeUniforms = 'auto', shapes = [] } = this.#options;
    // Only a key that the app gave can have a tuning.
    const tuning = await this.#session.lifetime.race(
      key ? this.#recall.tuning(backend.name) : undefined,
    );
    this.#genericShaders = genericShaders ?? (!!shapeUniforms && tuning?.genericShaders !== false);
    const wouldShare = !this.#genericShaders && !tuning && shapes.length > 1;
    const flags = applyFlags(backend, { shapeUniforms, wouldShare, tuned: tuning?.flags });
    this.#session.attach(backend, this.#genericShaders);
    this.#session.lifetime.check();
    return flags;
  }

  startReplays(): void {
    this.#startReplay(this.#shippedPrograms());
    this.#replayRecord();
    if (this.#target.kind !== 'models') void awaitedLater(this.#buildCommon());
  }

  async finishReplays(): Promise<void> {
    await this.#session.lifetime.race(this.#recall.stopWaiting());
    await Promise.all(this.#replays);
    const shipped = new Set(this.#shipped?.programs.map(({ source }) => source));
    for (const { source } of this.#spare) {
      if (!shipped.has(source)) this.#session.tally.spare(source);
    }
  }

  /** Compares the shipped manifest with what the target needed, and warns if it does not fit. */
  reviewManifest(): ManifestUse | undefined {
    const shipped = this.#shipped;
    return shipped && reviewShipped(this.#session, shipped, this.#environment(), this.weights);
  }

  /** Gives what the function or the promise gave. */
  async run(): Promise<unknown> {
    const value = await this.runOrLoad();
    await this.runModels();
    return value;
  }

  /** The app's own part: its function, or its download. */
  async runOrLoad(): Promise<unknown> {
    const target = this.#target;
    try {
      if (target.kind === 'function') return await this.#runFunction(target.run);
      if (target.kind === 'promise') return await this.#load(target.loading);
    } finally {
      this.#hasRun = true;
    }
  }

  async runModels(): Promise<void> {
    const [session, jobs] = [this.#session, this.#jobs];
    if (jobs) await session.stopwatch.time('compile', () => runModels(session, jobs));
  }

  startSave(): void {
    this.#saving = { done: awaitedLater(this.#save()), findings: this.#findings() };
  }

  async finishSave(): Promise<Pick<Report, 'cache' | 'key'>> {
    const { done, findings } = this.#saving!;
    const saved = findings === this.#findings() ? done : done.then(() => this.#save());
    await this.#session.lifetime.race(this.#recall.waitFor(saved));
    return { cache: this.#recall.status, key: this.#recall.key };
  }

  startLearning(): void {
    const { backend, device } = this.#session;
    if (this.#target.kind === 'function') noteWarmed(this.#target.run, device);
    const learner = new Learner(
      this.#recall.isWritable ? this.#destination() : undefined,
      this.#options.onMiss,
    );
    Misses.watch(backend!, device, this.#name ?? '', learner);
  }

  replayRestLater(): void {
    void new LateReplay(this.#session.device, this.#spare).run();
  }

  /** While the app downloads its model, and no manifest tells what that will need. */
  async #buildCommon(): Promise<void> {
    const { device, lifetime, tally } = this.#session;
    const { drawCount } = device;
    await lifetime.race(Promise.all([delay(LOAD_GRACE_MS), ...this.#replays]));
    let isWanted = !this.#hasReplayed && device.drawCount === drawCount;
    lifetime.atEnd(() => (isWanted = false));
    device.buildCommon(
      () => isWanted && !this.#hasRun,
      (source) => tally.spare(source),
    );
  }

  /** It grows when the driver refuses a program, or when another one is used. */
  #findings(): number {
    const { recorder, tally } = this.#session;
    return tally.refusals + recorder.journal.sources.length;
  }

  #destination(): Destination {
    const { device } = this.#session;
    return { key: this.#recall.key!, environment: this.#environment(), device };
  }

  #save(): Promise<void> {
    const { recorder, tally } = this.#session;
    const isDead = (source: string): boolean => tally.wasRefused(source);
    return this.#recall.update(() =>
      addingJournal(this.#destination(), recorder.journal, 'target', isDead),
    );
  }

  #plan(models: unknown): void {
    this.#jobs = planJobs(adaptersFor(models, this.#engine), this.#options);
    this.#name ??= keyOfModels(this.#jobs);
    const names = this.#jobs.flatMap(unsampledText);
    if (!names.length) return;
    this.#session.warnings.add(
      'SAMPLE_NEEDED',
      `Empty strings stand in for "${names.join('", "')}", so real text may need more programs. Pass a sample in \`inputs\`.`,
    );
  }

  async #runFunction(run: () => unknown): Promise<unknown> {
    const session = this.#session;
    const value = await session.stopwatch.time('compile', () =>
      this.#following(() => runFunction(session, run, this.#options.repeatable)),
    );
    this.#name ??= keyOfOps(session.recorder.journal.ops);
    if (this.#recall.open(this.#name)) this.#replayRecord();
    return value;
  }

  async #load(loading: Promise<unknown>): Promise<unknown> {
    const { lifetime, progress, recorder, stopwatch } = this.#session;
    const journal = new Journal(recorder.journal);
    progress('load', 0, 0);
    const value = await stopwatch.time('load', () =>
      this.#following(() => recorder.until(journal, () => lifetime.race(loading))),
    );
    this.#isLoading = false;
    if (holdsModels(value) || !journal.ops.length) {
      this.#plan(value);
      if (this.#recall.open(this.#name)) this.#replayRecord();
    } else {
      // A wrapper's loader gives no model, but the inference that it ran has been captured.
      journal.commit();
    }
    return value;
  }

  /** Runs the app's code, and moves to whichever backend it sets. */
  #following<T>(work: () => Promise<T>): Promise<T> {
    const onSwitch = (backend: PinnedBackend): void => {
      this.#session.attach(backend, this.#genericShaders);
      this.#replayRecord();
    };
    return followingBackend(this.#session, onSwitch, work);
  }

  #environment(): Environment {
    const { backend, device } = this.#session;
    return environmentOf(backend!, device, tfjsVersion(this.#options.tf));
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

  /** While the model loads there is time for all recent programs. After that, only for some. */
  #replayRecord(): void {
    if (!this.#recall.key) return;
    let spare = new Set<ProgramEntry>();
    const programs = this.#recall.plan(this.#environment()).then(({ recent, awaited }) => {
      this.#spare = recent.filter((entry) => !awaited.has(entry));
      spare = new Set(this.#spare);
      return this.#isLoading ? recent : [...awaited];
    });
    this.#startReplay(programs, (entry) => this.#isLoading || !spare.has(entry));
  }

  #startReplay(
    programs: Promise<ProgramEntry[]>,
    isWanted?: (entry: ProgramEntry) => boolean,
  ): void {
    const session = this.#session;
    // Once the target runs, its own steps are the better measure.
    const showProgress = (done: number, total: number): void => {
      if (this.#isLoading) session.progress('replay', done, total, 0.5);
    };
    const replaying = session.lifetime.race(programs).then(async (entries) => {
      if (!entries.length) return;
      this.#hasReplayed = true;
      await session.stopwatch.time('replay', () =>
        replay(session, entries, showProgress, isWanted),
      );
    });
    this.#replays.push(awaitedLater(replaying));
  }
}
