import { within } from '../util/clock.js';
import { Lru } from '../util/lru.js';
import { nextTask } from '../util/scheduler.js';
import { Pipeline, type GpuDevice } from './pipeline.js';

const MAX_PIPELINES = 2048;
/** If none of the pending pipelines arrives for this long, they are created again, blocking. */
const PATIENCE_MS = 10_000;

/** The shader modules and compute pipelines of one device, one for each WGSL text. */
export class PipelineCache {
  readonly #pipelines = new Lru<Pipeline>(MAX_PIPELINES);
  readonly #pending = new Set<Pipeline>();
  readonly #device: GpuDevice;
  readonly #onSettled: (pipeline: Pipeline) => void;
  /** Set while pipelines are pending: tells the watch that one has arrived. */
  #onArrival?: (hasArrived: true) => void;
  #taskEnd?: Promise<undefined>;

  constructor(device: GpuDevice, onSettled: (pipeline: Pipeline) => void) {
    this.#device = device;
    this.#onSettled = onSettled;
  }

  get backlog(): number {
    return this.#pending.size;
  }

  find(source: string): Pipeline | undefined {
    return this.#pipelines.peek(source);
  }

  /** The text's pipeline, which may not be started yet. One that has failed gets a new try. */
  obtain(source: string, createModule: () => object): Pipeline {
    const known = this.#pipelines.get(source);
    if (known && !known.failure) return known;
    return this.#pipelines.set(source, new Pipeline(this.#device, source, createModule()));
  }

  /**
   * WebGPU cannot block on an asynchronous creation, so a blocking read has to create each pending pipeline
   * again. A creation therefore starts only once the present task has ended, and that task cannot waste it.
   */
  start(pipeline: Pipeline, asynchronously: boolean): void {
    if (pipeline.isStarted) return;
    if (asynchronously) {
      pipeline.createAsync((this.#taskEnd ??= nextTask().then(() => (this.#taskEnd = undefined))));
    } else pipeline.createNow();
    this.#pending.add(pipeline);
    pipeline.whenSettled(() => {
      this.#pending.delete(pipeline);
      this.#onArrival?.(true);
      this.#onSettled(pipeline);
    });
    if (!this.#onArrival) void this.#watch();
  }

  /** Resolves once no pipeline that has been started so far is pending. */
  settled(): Promise<unknown> {
    return Promise.all([...this.#pending].map((pipeline) => pipeline.settled()));
  }

  close(error: Error): void {
    for (const pipeline of this.#pending) pipeline.fail(error);
    this.#pipelines.clear();
  }

  async #watch(): Promise<void> {
    while (this.#pending.size) {
      const arrival = new Promise<true>((resolve) => (this.#onArrival = resolve));
      if (await within(PATIENCE_MS, arrival)) continue;
      for (const pipeline of this.#pending) pipeline.createNow();
    }
    this.#onArrival = undefined;
  }
}
