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

/** Runs what the app asked us to warm. */
export class TargetRun {
  /** What the target is known by, in the store and among the watchers of misses, once that is known. */
  name?: string;
  /** Whether the app's own part, its download or its function, is still going on. */
  isLoading: boolean;
  /** Whether the backends that the app's code moves to get our shaders. */
  ownShaders = true;
  readonly #session: Session;
  readonly #engine: Engine;
  readonly #target: Target;
  readonly #options: WarmupOptions;
  /** Known once the models are. */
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

  /** Of the models, once they are known. */
  get weights(): Tensor[] {
    return this.#jobs?.flatMap(({ adapter }) => adapter.weights()) ?? [];
  }

  /** Has the app's `onMiss` and `learn` hear of misses, until the app aborts the call or disposes its models. */
  watchMisses(learn: MissWatcher): void {
    const { misses } = this.#session.owner;
    const { signal, onMiss } = this.#options;
    const isDisposed = this.#disposalTest();
    // These outlive the call, so their scope must not hold `this`.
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

  /** Gives what the function or the promise gave. */
  async run(): Promise<unknown> {
    const value = await this.runOrLoad();
    await this.runModels();
    return value;
  }

  /** The app's own part: its function, or its download. */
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

  /** Throws if the app has disposed a model while its programs were being built. */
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
    // A wrapper's loader gives no model, but the inference that it ran has been captured.
    if (holdsModels(value) || !recording.ops.length) this.#plan(value);
    else recording.commit();
    return value;
  }

  /** Runs the app's code, and moves to whichever backend it sets. */
  #following<T>(work: () => Promise<T>): Promise<T> {
    const onSwitch = (backend: PinnedBackend): void =>
      this.#session.attach(backend, this.ownShaders);
    return followingBackend(this.#session, onSwitch, work);
  }
}

/** The result outlives the call, so it is made where its scope holds neither the session nor the models. */
const requestLater =
  ({ specialiser }: Device, ops: SpecialisableOp[], isDisposed: () => boolean) =>
  (): Promise<number> | undefined =>
    specialiser?.request(ops, () => !isDisposed());

/** Gives a test of whether the app has let go of all the models. It holds none of them. */
function disposalTest(adapters: ModelAdapter[]): () => boolean {
  const byModel = new WeakMap(adapters.map((adapter) => [adapter.model, adapter]));
  const models = adapters.map(({ model }) => new WeakRef(model));
  const isGone = (model: WeakRef<object>): boolean =>
    byModel.get(model.deref()!)?.isDisposed() ?? true;
  return () => models.length > 0 && models.every(isGone);
}
