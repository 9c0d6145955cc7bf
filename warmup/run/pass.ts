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

/** A failed call stops a model's run at its next step, and leaves it this long to clean up. */
const CLEAN_UP_MS = 500;

export interface PassOptions {
  /** Where the ops and programs go. */
  recording: Recording;
  /** More hooks, to have on during each step. */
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

  /** Gives `'needs values'` if it was a dry run and the model reads what it computes. */
  async run(job: Job<Steppable>, run: Run, isDry: boolean): Promise<'done' | 'needs values'> {
    const { lifetime } = this.#session;
    try {
      const inputs = this.#owning(() => this.#inputsFor(job, run));
      if (isDry) this.#dryRun = new DryRun(this.#backend, this.#device, inputs);
      // Only our own shaders serve a sequence of any length.
      const abridged = this.#session.owner.policy.usesOwnShaders;
      const running = job.adapter.run((work) => this.#step(work), inputs, job.outputs, abridged);
      const results = await lifetime.race(running).catch(async (error) => {
        await within(CLEAN_UP_MS, running);
        throw error;
      });
      // A graph may give one of its weights as an output.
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
    // TF.js keeps what it has read, so a weight that is an output must be read whole.
    const isDry = wasDry && !results.some(isReal);
    const reads = await this.#step(() => (isDry ? this.#device.dryRun(read) : read()));
    await this.#session.lifetime.race(Promise.all(reads));
  }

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

  /** Runs `work` apart from all that the app is doing: its backend, its scopes and its GL state. */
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
