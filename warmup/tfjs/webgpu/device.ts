import type { ProgramEntry } from '../../../cache/manifest.js';
import type { Device } from '../../device.js';
import { backendRemoved, shaderFailed, WarmupError } from '../../error.js';
import type { Policy } from '../../policy.js';
import { undoAll, undoingAfter, type Undo } from '../../util/hook.js';
import { sizeOf } from '../../util/shapes.js';
import type { Pipeline } from '../../webgpu/pipeline.js';
import { PipelineCache } from '../../webgpu/pipeline-cache.js';
import type { Engine } from '../engine.js';
import { interceptReads } from '../intercept.js';
import { dataOf, mustDownload, type Dispatch, type WebgpuBackend } from './backend.js';
import { Deferral } from './deferral.js';
import { capturePipelines } from './pipelines.js';

/** Joins TF.js's WebGPU backend to a cache of pipelines. */
export class WebgpuDevice implements Device {
  readonly language = 'wgsl';
  readonly window = Infinity;
  readonly buildsInParallel = true;
  readonly #backend: WebgpuBackend;
  readonly #policy: Policy;
  readonly #cache: PipelineCache;
  readonly #deferral: Deferral;
  readonly #hooks: Undo[];
  /** The data that an op of a dry run would have written. */
  readonly #skipped = new WeakSet<object>();
  #isDryRun = false;
  #drawCount = 0;

  constructor(backend: WebgpuBackend, engine: Engine, policy: Policy) {
    this.#backend = backend;
    this.#policy = policy;
    this.#cache = new PipelineCache(backend.device, (pipeline) => this.#settled(pipeline));
    this.#deferral = new Deferral(backend, engine, policy);
    this.#hooks = [
      ...capturePipelines(backend, this.#cache, (dispatch, record, pipeline) => {
        this.#drawCount++;
        if (pipeline) this.#use(pipeline, dispatch);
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
      policy.close(
        new WarmupError('CONTEXT_LOST', 'The WebGPU device was lost. Set a new backend.'),
      );
      this.release();
    });
  }

  get backlog(): number {
    return this.#cache.backlog;
  }

  get drawCount(): number {
    return this.#drawCount;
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

  replay({ source }: ProgramEntry, onFailure: () => void): void {
    const { device } = this.#backend;
    const pipeline = this.#cache.obtain(source, () => device.createShaderModule({ code: source }));
    this.#cache.start(pipeline, true);
    pipeline.whenSettled(() => {
      if (pipeline.failure && !this.#policy.error) onFailure();
    });
  }

  buildAhead(entry: ProgramEntry): Promise<unknown> {
    this.replay(entry, () => {});
    return this.#cache.settled();
  }

  commonPrograms(): ProgramEntry[] {
    return [];
  }

  has(source: string): boolean {
    return this.#cache.has(source);
  }

  wasRefused(): boolean {
    return false;
  }

  onGpu(dataId: object): boolean {
    return !!dataOf(this.#backend, dataId)?.resource;
  }

  mustDownload(dataId: object): boolean {
    return mustDownload(this.#backend, dataId);
  }

  release(): void {
    const { error } = this.#policy;
    if (!error) this.#deferral.flush('restore()');
    this.#cache.close(error ?? backendRemoved());
    this.#deferral.flush('restore()');
    undoAll(this.#hooks);
  }

  #use(pipeline: Pipeline, dispatch: Dispatch): void {
    const { source } = pipeline;
    const policy = this.#policy;
    policy.tell((client) => client.used({ source }));
    if (pipeline.isNeeded) return;
    pipeline.isNeeded = true;
    if (!policy.isWarming) policy.onMiss?.({ source, linked: !pipeline.isStarted });
    const mayDefer = policy.mayDefer || this.#deferral.isBusy;
    this.#cache.start(pipeline, mayDefer && !this.#deferral.cannotWait(dispatch));
  }

  #settled({ source, failure, isNeeded }: Pipeline): void {
    const policy = this.#policy;
    policy.links++;
    if (!failure) policy.tell((client) => client.compiled(source));
    else if (isNeeded) policy.fail(shaderFailed(failure.cause));
    policy.tell((client) => client.advanced());
  }

  /** TF.js keeps what it reads with the tensor, so real data is read for real, in a dry run too. */
  #zeros(dataId: object): Uint8Array | Int32Array | Float32Array | undefined {
    if (!this.#isDryRun || !this.#skipped.has(dataId)) return undefined;
    const { dtype, shape } = this.#backend.tensorMap.get(dataId);
    const Values = dtype === 'bool' ? Uint8Array : dtype === 'int32' ? Int32Array : Float32Array;
    return new Values(sizeOf(shape));
  }
}
