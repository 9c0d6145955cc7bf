import { within } from '../util/clock.js';
import type { Device } from '../device.js';
import { Recording } from '../session/recording.js';
import { Interruption, retry } from '../session/retry.js';
import type { Session } from '../session/session.js';
import { clone, disposeUnkept, isTensor, type Tensor } from '../tfjs/engine.js';
import type { Steppable } from '../tfjs/models/adapter.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import { outsideScopes } from '../tfjs/scopes.js';
import { undoingAfter, type Undo } from '../util/hook.js';
import { makeInput, type Job, type Run } from './inputs.js';
import { DryRun } from './dry-run.js';

/**
 * When a call fails, the model's run stops at its next step. The pass waits this long for the run
 * to clean up: ample for one step, yet a run that hangs cannot hold back the error.
 */
const CLEAN_UP_MS = 500;

export interface PassOptions {
  /** The recording that receives the pass's ops and programs. */
  recording: Recording;
  /** Installs further hooks for the length of one step. */
  hooks(): Undo[];
  onStep(): void;
}

/** One trip through a model, a step at a time, on one backend. It owns every tensor that it makes. */
export class Pass {
  readonly #session: Session;
  readonly #backend: PinnedBackend;
  readonly #device: Device;
  readonly #options: PassOptions;
  readonly #recording: Recording;
  readonly #tensors: Tensor[] = [];
  #dryRun?: DryRun;

  constructor(session: Session, options: PassOptions) {
    this.#session = session;
    this.#backend = session.backend;
    this.#device = session.device;
    this.#options = options;
    this.#recording = new Recording(options.recording);
  }

  /**
   * Runs the model once. Returns `'needs values'` if this was a dry run and the model read a result
   * of its own, in which case the caller must run it in full.
   */
  async run(job: Job<Steppable>, run: Run, isDry: boolean): Promise<'done' | 'needs values'> {
    const { lifetime } = this.#session;
    try {
      const inputs = this.#owning(() => this.#inputsFor(job, run));
      if (isDry) this.#dryRun = new DryRun(this.#backend, this.#device, inputs);
      // A long sequence can be cut short only with our shaders, whose text does not depend on its
      // length.
      const abridged = this.#session.owner.policy.usesOwnShaders;
      const running = job.adapter.run((work) => this.#step(work), inputs, job.outputs, abridged);
      const results = await lifetime.race(running).catch(async (error) => {
        await within(CLEAN_UP_MS, running);
        throw error;
      });
      // A graph may give one of its weights as an output. Weights are older than the inputs, and
      // are not ours to dispose.
      this.#tensors.push(...results.filter((result) => result.id > inputs[0]?.id));
      await this.#readBack(results);
      this.#recording.commit();
      return 'done';
    } catch (error) {
      if (!this.#dryRun?.wasRead) throw error;
      lifetime.check();
      return 'needs values';
    } finally {
      disposeUnkept(this.#tensors);
    }
  }

  #inputsFor({ adapter }: Job<Steppable>, run: Run): Tensor[] {
    const { engine } = this.#backend;
    return run.map((given, index) =>
      isTensor(given)
        ? clone(engine, given)
        : makeInput(engine, given, adapter.inputs[index].dtype),
    );
  }

  /** The app will read the outputs, and reading needs a program too. */
  async #readBack(results: Tensor[]): Promise<void> {
    const read = (): Promise<unknown>[] => results.map((result) => result.data());
    const wasDry = !!this.#dryRun;
    this.#dryRun = undefined;
    const isReal = (result: Tensor): boolean => !this.#tensors.includes(result) || result.kept;
    // TF.js keeps the values that it has read, so an output that is a weight needs a real read, not
    // a dry run.
    const isDry = wasDry && !results.some(isReal);
    const reads = await this.#step(() => (isDry ? this.#device.dryRun(read) : read()));
    await this.#session.lifetime.race(Promise.all(reads));
  }

  /** Runs one step of the model when the pacer allows, and runs it again if it is interrupted. */
  #step<T>(work: () => T): Promise<T> {
    const { lifetime, pacer, recorder, interrupter } = this.#session;
    const { hooks, onStep } = this.#options;
    return retry(lifetime, async (attempt) => {
      await pacer.next(this.#device);
      // A dry run whose values were read is of no use, and TF.js's executor stops only at an exception.
      if (this.#dryRun?.wasRead) throw new Interruption();
      const seen = new Recording(this.#recording);
      const during = [
        // An asynchronous read leaves its values with the tensor, for the second try to find.
        interrupter.allow(attempt, attempt.index ? 'compiling' : 'downloading'),
        ...hooks(),
        ...(this.#dryRun?.hooks() ?? []),
      ];
      const recorded = (): T => recorder.during(seen, work);
      const result = undoingAfter(during, () => this.#owning(recorded, (x) => attempt.own(x)));
      if (!attempt.resumesAfter) {
        seen.commit();
        onStep();
      }
      return result;
    });
  }

  /**
   * Runs `work` apart from the app's active backend, scopes and GL state, and takes over the
   * tensors that it leaves.
   */
  #owning<T>(work: () => T, onTensor?: (tensor: Tensor) => void): T {
    const own = (tensor: Tensor): void => {
      this.#tensors.push(tensor);
      onTensor?.(tensor);
    };
    const { engine } = this.#backend;
    return this.#backend.run(() =>
      this.#device.inBackground(() => outsideScopes(engine, work, own)),
    );
  }
}
