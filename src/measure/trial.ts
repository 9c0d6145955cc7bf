import { WarmupError } from '../../warmup/error.js';
import { makeInput, planJobs, type Job, type RunOptions } from '../../warmup/inputs.js';
import { nextTask, now } from '../../warmup/util/scheduler.js';
import { adaptersFor, describe } from '../../warmup/targets.js';
import {
  clone,
  isTensor,
  type Engine,
  type Tensor,
  type TfNamespace,
} from '../../warmup/tfjs/engine.js';
import { tfTimes, type TfTimes } from '../../warmup/tfjs/times.js';
import { tensorCount } from '../../warmup/tfjs/sandbox.js';
import type { Model } from '../warmup.js';

const STEADY_RUNS = 7;
/** A slow backend stops repeating after this. */
const STEADY_BUDGET_MS = 2000;

/** Gives a model. One that it has just loaded is disposed afterwards. */
export type Load = () => Model | PromiseLike<Model>;

export interface TrialOptions extends RunOptions {
  tf?: TfNamespace;
  signal?: AbortSignal;
}

export function checkLoad(caller: string, load: unknown): void {
  if (typeof load === 'function') return;
  const example = 'such as () => tf.loadGraphModel(url)';
  const message = `${caller}() needs a function that loads a model, ${example}, but got ${describe(load)}.`;
  throw new WarmupError('INVALID_TARGET', message);
}

export function checkSignal({ signal }: TrialOptions): void {
  if (signal?.aborted) throw new WarmupError('ABORTED', 'The call was aborted.', signal.reason);
}

export interface Inference {
  ms: number;
  answers: ArrayLike<unknown>[];
}

/** A loaded model, and timed inferences on the first of its runs. */
export class Trial {
  private constructor(
    private readonly engine: Engine,
    private readonly job: Job,
    readonly model: Model,
  ) {}

  static async with<T>(
    engine: Engine,
    load: Load,
    options: TrialOptions,
    work: (trial: Trial) => Promise<T>,
  ): Promise<T> {
    checkSignal(options);
    const before = tensorCount(engine);
    const model = await load();
    const isOurs = tensorCount(engine) > before;
    try {
      checkSignal(options);
      const [job] = planJobs(adaptersFor(model, engine), options);
      return await work(new Trial(engine, job, model));
    } finally {
      if (isOurs) (model as { dispose?(): void } | undefined)?.dispose?.();
    }
  }

  /** From upload to read-back. */
  infer(): Promise<Inference> {
    return this.withInputs(async (tensors) => {
      const start = now();
      const results = await this.job.adapter.predict(tensors, this.job.outputs);
      try {
        const answers = await Promise.all(results.map((result) => result.data()));
        return { ms: now() - start, answers: answers as Inference['answers'] };
      } finally {
        for (const result of results) if (result.id > tensors[0]?.id) result.dispose();
      }
    });
  }

  /** The median of several inferences. */
  async steadyMs(): Promise<number> {
    const times: number[] = [];
    for (const start = now(); times.length < STEADY_RUNS && now() - start < STEADY_BUDGET_MS;) {
      await nextTask();
      times.push((await this.infer()).ms);
    }
    return times.sort((a, b) => a - b)[(times.length - 1) >> 1];
  }

  tfTimes(): Promise<TfTimes> {
    return this.withInputs((tensors) => tfTimes(this.engine, this.job, tensors));
  }

  /** The caller's samples, or the same varied values every time. Integers are 0 or 1, a safe index. */
  private async withInputs<T>(work: (tensors: Tensor[]) => Promise<T>): Promise<T> {
    const { engine, job } = this;
    const tensors = job.runs[0].map((given, index) => {
      if (isTensor(given)) return clone(engine, given);
      const { dtype } = job.adapter.inputs[index];
      const varied = (at: number): number => ((at + 1) * Math.SQRT2 + (at % 7) ** 2 / 11) % 1;
      return makeInput(engine, given, dtype, (at) => (dtype === 'float32' ? 1 : 2) * varied(at));
    });
    try {
      return await work(tensors);
    } finally {
      for (const tensor of tensors) tensor.dispose();
    }
  }
}
