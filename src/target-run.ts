import type { Device } from '../warmup/device.js';
import type { SpecialisableOp } from '../warmup/program-use.js';
import type { MissWatcher } from '../warmup/owner/misses.js';
import { followingBackend, runFunction, warmedFunctions } from '../warmup/run/functions.js';
import { checkAlive, planJobs, unsampledText, type Job } from '../warmup/run/inputs.js';
import { runModels } from '../warmup/run/models.js';
import { adaptersFor, holdsModels, type Target } from '../warmup/run/targets.js';
import { Recording } from '../warmup/session/recording.js';
import type { Session } from '../warmup/session/session.js';
import { makesTensors, type Engine, type Tensor } from '../warmup/tfjs/engine.js';
import type { ModelAdapter } from '../warmup/tfjs/models/adapter.js';
import type { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { tellMiss, type WarmupOptions } from './options.js';
import { keyOfFunction, keyOfModels, keyOfOps } from '../cache/keys.js';

/**
 * Runs the target of one warm-up: awaits its promise or calls its function, then runs its models.
 */
export class TargetRun {
  /**
   * The key of the target's record and of its miss watcher. Unless the app gives a key, the name is
   * derived from the models or the function, and so may be unknown until they load or run.
   */
  name?: string;
  /** True until the target's promise has settled, or its function has finished. */
  isLoading: boolean;
  /** Whether a backend that the app switches to during the call gets our shaders. */
  ownShaders = true;
  readonly #session: Session;
  readonly #engine: Engine;
  readonly #target: Target;
  readonly #options: WarmupOptions;
  /** The planned runs of the models. Absent until the models have loaded. */
  #jobs?: Job[];

  constructor(session: Session, engine: Engine, target: Target, options: WarmupOptions) {
    this.#session = session;
    this.#engine = engine;
    this.#target = target;
    this.#options = options;
    this.name = options.key;
    this.isLoading = target.kind !== 'models';
    session.lifetime.atEnd(() => (this.isLoading = false));
    if (target.kind === 'models') this.#plan(target.models);
    if (target.kind === 'function') this.name ??= keyOfFunction(target.given);
  }

  /** The weights of the target's models. Empty until the models have loaded. */
  get weights(): Tensor[] {
    return this.#jobs?.flatMap(({ adapter }) => adapter.weights()) ?? [];
  }

  /**
   * Passes later misses to the app's `onMiss` and to `learn`, until the app aborts the call's
   * signal or disposes its models.
   */
  watchMisses(learn: MissWatcher): void {
    const { misses } = this.#session.owner;
    const { signal, onMiss } = this.#options;
    const isDisposed = this.#disposalTest();
    // The watchers outlive the call. They must not capture `this`, which would keep the models
    // alive.
    const whileWanted =
      (watch: MissWatcher): MissWatcher =>
      (use, op) =>
        void (signal?.aborted || isDisposed() || watch(use, op));
    misses.learner = whileWanted(learn);
    misses.add(
      this.name ?? '',
      whileWanted((use, op) => tellMiss(onMiss, use, op)),
    );
  }

  /** Gives a function that builds the target's specialised programs, unless its models are disposed first. */
  specialiser(): () => Promise<number> | undefined {
    const { device, recorder } = this.#session;
    return requestLater(device, recorder.recording.specialisable, this.#disposalTest());
  }

  /** Runs the whole target, and resolves to the value of its function or promise. */
  async run(): Promise<unknown> {
    const value = await this.runOrLoad();
    await this.runModels();
    return value;
  }

  /**
   * Runs the target's function, or awaits its promise. Does nothing for models that were given
   * directly.
   */
  async runOrLoad(): Promise<unknown> {
    const target = this.#target;
    if (target.kind === 'models') return;
    const running =
      target.kind === 'function' ? this.#runFunction(target.run) : this.#load(target.loading);
    return running.finally(() => (this.isLoading = false));
  }

  async runModels(): Promise<void> {
    const [session, jobs] = [this.#session, this.#jobs];
    if (jobs && makesTensors(this.#engine)) {
      await session.stopwatch.time('compile', () => runModels(session, jobs));
    }
  }

  /** Marks a function target as warmed. Throws if the app has disposed a model during the call. */
  noteWarm(): void {
    for (const { adapter } of this.#jobs ?? []) checkAlive(adapter);
    const target = this.#target;
    if (target.kind === 'function') warmedFunctions(this.#session.owner).add(target.given);
  }

  #disposalTest(): () => boolean {
    return disposalTest(this.#jobs?.map(({ adapter }) => adapter) ?? []);
  }

  #plan(models: unknown): void {
    this.#jobs = planJobs(adaptersFor(models, this.#engine), this.#options);
    this.name ??= keyOfModels(this.#jobs);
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
    this.name ??= keyOfOps(session.recorder.recording.ops);
    return value;
  }

  async #load(loading: Promise<unknown>): Promise<unknown> {
    const { lifetime, progress, recorder, stopwatch } = this.#session;
    const recording = new Recording(recorder.recording);
    progress('load', 0, 0);
    const value = await stopwatch.time('load', () =>
      this.#following(() => recorder.until(recording, () => lifetime.race(loading))),
    );
    // A library that wraps a model may resolve to an object in which we find no model. If the
    // library ran an inference while loading, the recorded ops serve as the warm-up.
    if (holdsModels(value) || !recording.ops.length) this.#plan(value);
    else recording.commit();
    return value;
  }

  /** Runs the app's code, and attaches the session to any backend that the code switches to. */
  #following<T>(work: () => Promise<T>): Promise<T> {
    const onSwitch = (backend: PinnedBackend): void =>
      this.#session.attach(backend, this.ownShaders);
    return followingBackend(this.#session, onSwitch, work);
  }
}

/**
 * Gives a function that requests specialised programs. That function outlives the call, so it is
 * made outside the class, where its closure holds neither the session nor the models.
 */
const requestLater =
  ({ specialiser }: Device, ops: SpecialisableOp[], isDisposed: () => boolean) =>
  (): Promise<number> | undefined =>
    specialiser?.request(ops, () => !isDisposed());

/**
 * Gives a test of whether every model has been disposed or garbage-collected. The test holds the
 * models weakly, so that it does not keep them alive.
 */
function disposalTest(adapters: ModelAdapter[]): () => boolean {
  const byModel = new WeakMap(adapters.map((adapter) => [adapter.model, adapter]));
  const models = adapters.map(({ model }) => new WeakRef(model));
  const isGone = (model: WeakRef<object>): boolean =>
    byModel.get(model.deref()!)?.isDisposed() ?? true;
  return () => models.length > 0 && models.every(isGone);
}
