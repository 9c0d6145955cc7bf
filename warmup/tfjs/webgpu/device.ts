import type { ProgramEntry } from '../../manifest.js';
import { spareCores } from '../../build/batch.js';
import { Builder } from '../../build/builder.js';
import { Wish, type Urgency, type Variant } from '../../build/wish.js';
import type { Device, DeviceOwner } from '../../device.js';
import { backendRemoved, shaderFailed, WarmupError } from '../../error.js';
import { undoAll, undoingAfter, type Undo } from '../../util/hook.js';
import { sizeOf } from '../../util/shapes.js';
import type { Pipeline } from '../../webgpu/pipeline.js';
import { PipelineCache } from '../../webgpu/pipeline-cache.js';
import type { Engine } from '../engine.js';
import { interceptReads } from '../intercept.js';
import { dataOf, mustDownload, type WebgpuBackend } from './backend.js';
import { Deferral } from './deferral.js';
import { capturePipelines } from './pipelines.js';

/** Joins TF.js's WebGPU backend to a cache of pipelines. */
export class WebgpuDevice implements Device {
  readonly language = 'wgsl';
  readonly window = Infinity;
  readonly #backend: WebgpuBackend;
  readonly #owner: DeviceOwner;
  readonly #builder: Builder;
  readonly #cache: PipelineCache;
  readonly #deferral: Deferral;
  readonly #hooks: Undo[];
  /** The data that an op of a dry run would have written. */
  readonly #skipped = new WeakSet<object>();
  #isDryRun = false;

  constructor(backend: WebgpuBackend, engine: Engine, owner: DeviceOwner) {
    this.#backend = backend;
    this.#owner = owner;
    this.#builder = new Builder(this, { failed: (cause) => owner.calls.fail(shaderFailed(cause)) });
    this.#cache = new PipelineCache(backend.device, (pipeline) => this.#settled(pipeline));
    this.#deferral = new Deferral(backend, engine, owner.calls);
    this.#hooks = [
      ...capturePipelines(backend, this.#cache, (dispatch, record, pipeline) => {
        this.#builder.noteDraw();
        if (pipeline) this.#use(pipeline);
        const [, output] = dispatch;
        if (this.#isDryRun) this.#skipped.add(output.dataId);
        else this.#deferral.dispatch(dispatch, record, pipeline);
      }),
      ...this.#deferral.hooks(),
      interceptReads(backend, 'skipped', {
        read: async (original, dataId) => this.#zeros(dataId) ?? original(dataId),
        readSync: (original, dataId) => this.#zeros(dataId) ?? original(dataId),
      }),
    ];
    void backend.device.lost.then(() => {
      owner.calls.close(
        new WarmupError('CONTEXT_LOST', 'The WebGPU device was lost. Set a new backend.'),
      );
      this.release();
    });
  }

  get backlog(): number {
    return this.#cache.backlog;
  }

  get isBusy(): boolean {
    return this.#deferral.isBusy;
  }

  guard(): Undo {
    return () => {};
  }

  inBackground<T>(work: () => T): T {
    return work();
  }

  /** Each op of `work` uploads its inputs and starts its pipeline, but is not dispatched. */
  dryRun<T>(work: () => T): T {
    const outer = this.#isDryRun;
    this.#isDryRun = true;
    return undoingAfter([() => (this.#isDryRun = outer)], work);
  }

  drained(): Promise<unknown> {
    return Promise.all([this.#cache.settled(), this.#deferral.drained()]);
  }

  wish(urgency: Urgency, entries: ProgramEntry[]): Wish {
    return this.#builder.wish(urgency, entries);
  }

  isDone({ source }: Variant): boolean {
    return this.has(source) || this.wasRefused(source);
  }

  /** For the builder. A pipeline that an op needs is started at once, since it holds nothing up. */
  async step(variants: Variant[], urgency: Urgency, onResults: () => void): Promise<number> {
    const { device } = this.#backend;
    const count = urgency === 'needed' ? Infinity : spareCores();
    const pipelines = variants
      .slice(0, count)
      .map(({ source: code }) =>
        this.#cache.obtain(code, () => device.createShaderModule({ code })),
      );
    for (const pipeline of pipelines) this.#cache.start(pipeline, true);
    await Promise.race(pipelines.map((pipeline) => pipeline.settled()));
    onResults();
    return 0;
  }

  /** TF.js writes each model's WGSL, so there is nothing to guess. */
  guess(): Wish {
    return new Wish('expected');
  }

  assumeIdle(): void {
    this.#builder.assumeIdle();
  }

  has(source: string): boolean {
    return !!this.#cache.find(source)?.handle;
  }

  wasRefused(source: string): boolean {
    return !!this.#cache.find(source)?.failure;
  }

  onGpu(dataId: object): boolean {
    return !!dataOf(this.#backend, dataId)?.resource;
  }

  mustDownload(dataId: object): boolean {
    return mustDownload(this.#backend, dataId);
  }

  release(): void {
    const { error } = this.#owner.calls;
    this.#builder.close();
    if (!error) this.#deferral.flush();
    this.#cache.close(error ?? backendRemoved());
    this.#deferral.flush();
    undoAll(this.#hooks);
  }

  #use(pipeline: Pipeline): void {
    const { source } = pipeline;
    const { calls, policy } = this.#owner;
    calls.tell((call) => call.used({ source }));
    if (!calls.isWarming) this.#owner.onDraw?.({ source });
    if (pipeline.isNeeded) return;
    pipeline.isNeeded = true;
    if (!calls.isWarming) this.#owner.missed({ source, linked: !pipeline.isStarted });
    // An app that makes blocking reads would have each pipeline created twice, so it gets TF.js's own way.
    const defersMisses = policy.defersMisses && !this.#deferral.hasBlocked;
    const mayDefer = calls.isWarming || defersMisses || this.#deferral.isBusy;
    // If the op turns out to be one that cannot wait, its pipeline is created then, and only once.
    this.#cache.start(pipeline, mayDefer);
  }

  #settled({ source, failure, isNeeded }: Pipeline): void {
    const { calls } = this.#owner;
    this.#owner.linked();
    if (!failure) calls.tell((call) => call.compiled(source));
    else if (isNeeded) calls.fail(shaderFailed(failure.cause));
    calls.tell((call) => call.advanced());
  }

  /** TF.js keeps what it reads with the tensor, so real data is read for real, in a dry run too. */
  #zeros(dataId: object): Uint8Array | Int32Array | Float32Array | undefined {
    if (!this.#isDryRun || !this.#skipped.has(dataId)) return undefined;
    const { dtype, shape } = this.#backend.tensorMap.get(dataId);
    const Values = dtype === 'bool' ? Uint8Array : dtype === 'int32' ? Int32Array : Float32Array;
    return new Values(sizeOf(shape));
  }
}
