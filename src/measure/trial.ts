import { Owner } from '../../warmup/owner/owner.js';
import { makeInput, planJobs, type Job, type RunOptions } from '../../warmup/run/inputs.js';
import { adaptersFor, targetOf } from '../../warmup/run/targets.js';
import { disposeUnkept, isTensor, type Tensor } from '../../warmup/tfjs/engine.js';
import type { Sandbox } from '../../warmup/tfjs/sandbox.js';
import { outsideScopes } from '../../warmup/tfjs/scopes.js';
import { tfTimes, type TfTimes } from '../../warmup/tfjs/times.js';
import { isWebgpu } from '../../warmup/tfjs/webgpu/backend.js';
import { nextTask, now } from '../../warmup/util/scheduler.js';
import type { WarmupOptions } from '../options.js';
import { warmupOn, type Model } from '../warmup.js';
import type { Race } from './loader.js';

/**
 * How many inferences a steady time is the median of: an odd number, and enough to outvote a few
 * outliers.
 */
const STEADY_RUNS = 7;
/**
 * No further steady inference starts after this long, so that a slow backend cannot use up a `tune`
 * call's time.
 */
const STEADY_BUDGET_MS = 2000;

export interface Inference {
  ms: number;
  answers: ArrayLike<unknown>[];
}

/**
 * Warms and times one loaded model in a sandbox. Every inference uses the first of the planned
 * input sets.
 */
export class Trial {
  readonly #sandbox: Sandbox;
  readonly #job: Job;
  readonly #options: RunOptions;
  /** The values of the caller's samples, by input. */
  readonly #samples: unknown[];
  readonly #race: Race;
  /** The tensors of the inference that is running. */
  readonly #tensors: Tensor[] = [];
  #specialised?: Promise<number>;

  private constructor(
    sandbox: Sandbox,
    job: Job,
    options: RunOptions,
    samples: unknown[],
    race: Race,
  ) {
    this.#sandbox = sandbox;
    this.#job = job;
    this.#options = options;
    this.#samples = samples;
    this.#race = race;
  }

  static async of(sandbox: Sandbox, model: Model, options: RunOptions, race: Race): Promise<Trial> {
    const [job] = planJobs(adaptersFor(model, sandbox.backend.engine), options);
    const samples = await race(Promise.all(job.runs[0].map((x) => isTensor(x) && x.data())));
    return new Trial(sandbox, job, options, samples, race);
  }

  /** How many programs have been compiled in the sandbox. */
  get programs(): number {
    return this.#sandbox.programs;
  }

  async warm(options: WarmupOptions): Promise<void> {
    const { inputs } = this.#options;
    const { backend } = this.#sandbox;
    const report = await warmupOn(
      targetOf(this.#job.adapter.model),
      { ...options, inputs },
      { backend },
    );
    this.#specialised = report.specialised;
  }

  /** Runs one inference, and times it from upload to read-back. */
  infer(): Promise<Inference> {
    const { adapter, outputs } = this.#job;
    return this.#withInputs(async (inputs) => {
      const start = now();
      // A dynamic graph runs across tasks, so each of its nodes has to enter the sandbox anew.
      const results =
        this.#inside(() => adapter.predict(inputs, outputs)) ??
        (await this.#race(adapter.run(async (work) => this.#inside(work), inputs, outputs)));
      // A graph may give one of its weights as an output. Weights are older than the inputs, and
      // are not ours to dispose.
      this.#tensors.push(...results.filter((result) => result.id > inputs[0]?.id));
      const reads = this.#inside(() => results.map((result) => result.data()));
      const answers = (await this.#race(Promise.all(reads))) as Inference['answers'];
      return { ms: now() - start, answers };
    });
  }

  /**
   * Returns the median time of several inferences, once the specialised programs have been built.
   */
  async steadyMs(): Promise<number> {
    const device = Owner.find(this.#sandbox.backend)?.device;
    await this.#race(device?.drained());
    await this.#race(this.#specialised);
    const times: number[] = [];
    const start = now();
    while (times.length < STEADY_RUNS && now() - start < STEADY_BUDGET_MS) {
      await nextTask();
      times.push((await this.infer()).ms);
    }
    return times.sort((a, b) => a - b)[(times.length - 1) >> 1];
  }

  /**
   * Times an inference with `tf.time`. That sees only synchronous work, so a dynamic graph has no
   * such times.
   */
  tfTimes(): Promise<TfTimes> {
    const { engine, instance } = this.#sandbox.backend;
    const infer = (inputs: Tensor[]): boolean => {
      const results = this.#job.adapter.predict(inputs, this.#job.outputs);
      if (!isWebgpu(instance)) for (const { dataId } of results ?? []) instance.readSync(dataId);
      return !!results;
    };
    return this.#withInputs((inputs) =>
      this.#race(this.#inside(() => tfTimes(engine, () => infer(inputs)))),
    );
  }

  /** Runs `work` on the sandbox's backend, and collects the tensors that it leaves for disposal. */
  #inside<T>(work: () => T): T {
    const { backend } = this.#sandbox;
    return backend.run(() => outsideScopes(backend.engine, work, (x) => this.#tensors.push(x)));
  }

  /**
   * Calls `work` with new input tensors, and disposes the inference's tensors afterwards. The
   * inputs hold the caller's samples, or else made-up values. Made-up integers are 0 or 1, which
   * are safe as indices.
   */
  async #withInputs<T>(work: (inputs: Tensor[]) => Promise<T>): Promise<T> {
    const { engine } = this.#sandbox.backend;
    const { adapter, runs } = this.#job;
    // These values in [0, 1) are the same in every trial, so that answers can be compared. The
    // constants only serve to make them irregular.
    const varied = (at: number): number => ((at + 1) * Math.SQRT2 + (at % 7) ** 2 / 11) % 1;
    const make = (given: Tensor | number[], index: number): Tensor => {
      if (isTensor(given)) return engine.makeTensor(this.#samples[index], given.shape, given.dtype);
      const { dtype } = adapter.inputs[index];
      return makeInput(engine, given, dtype, (at) => (dtype === 'float32' ? 1 : 2) * varied(at));
    };
    try {
      return await work(this.#inside(() => runs[0].map(make)));
    } finally {
      disposeUnkept(this.#tensors);
    }
  }
}
