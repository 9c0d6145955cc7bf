import type { ProgramEntry } from '../../../cache/manifest.js';
import type { Client, Device, LateUse } from '../../device.js';
import { backendRemoved, blockedBy, shaderFailed, WarmupError } from '../../error.js';
import { hook, undoAll, undoingAfter, type Undo } from '../../util/hook.js';
import { Listeners } from '../../util/listeners.js';
import { sizeOf } from '../../util/shapes.js';
import type { Pipeline } from '../../webgpu/pipeline.js';
import { PipelinePool } from '../../webgpu/pool.js';
import type { Engine } from '../engine.js';
import { dataOf, mustDownload, type Dispatch, type WebgpuBackend } from './backend.js';
import { Deferral } from './deferral.js';
import { capturePipelines } from './pipelines.js';

/** Joins TF.js's WebGPU backend to a pool of pipelines, for as long as the backend lives. */
export class WebgpuDevice implements Device {
  readonly language = 'wgsl';
  readonly genericShaders = false;
  readonly window = Infinity;
  readonly #backend: WebgpuBackend;
  readonly #pool: PipelinePool;
  readonly #deferral: Deferral;
  readonly #clients = new Listeners<Client>();
  readonly #missListeners = new Listeners<(use: LateUse) => void>();
  readonly #hooks: Undo[];
  /** The data that a sketched op would have written. */
  readonly #sketched = new WeakSet<object>();
  #defersMisses = false;
  #isSketching = false;
  #drawCount = 0;
  #error?: WarmupError;

  constructor(backend: WebgpuBackend, engine: Engine) {
    this.#backend = backend;
    this.#pool = new PipelinePool(backend.device, (pipeline) => this.#settled(pipeline));
    this.#deferral = new Deferral(backend, engine, {
      blocked: (cause) =>
        this.#clients.tell((client) => client.warn('SYNC_READ', blockedBy(cause))),
      failed: (error) => this.#fail(error),
    });
    this.#hooks = [
      ...capturePipelines(backend, this.#pool, (dispatch, record, pipeline) => {
        this.#drawCount++;
        if (pipeline) this.#use(pipeline, dispatch);
        const [, output] = dispatch;
        if (this.#isSketching) this.#sketched.add(output.dataId);
        else this.#deferral.dispatch(dispatch, record, pipeline);
      }),
      ...this.#deferral.hooks(),
      hook(backend, 'read', async (original, dataId) => this.#zeros(dataId) ?? original(dataId)),
      hook(backend, 'readSync', (original, dataId) => this.#zeros(dataId) ?? original(dataId)),
      hook(backend, 'dispose', (original) => {
        this.#close(backendRemoved());
        original();
      }),
    ];
    void backend.device.lost.then(() =>
      this.#close(
        new WarmupError('CONTEXT_LOST', 'The WebGPU device was lost. Set a new backend.'),
      ),
    );
  }

  get backlog(): number {
    return this.#pool.backlog;
  }

  get programCount(): number {
    return this.#pool.size;
  }

  get drawCount(): number {
    return this.#drawCount;
  }

  get isBusy(): boolean {
    return this.#clients.size > 0 || this.backlog > 0;
  }

  get isClosed(): boolean {
    return !!this.#error;
  }

  useGenericShaders(): void {}

  warnLater(): void {}

  buildCommon(): void {}

  deferMisses(on: boolean): void {
    this.#defersMisses = on;
  }

  join(client: Client): Undo {
    if (this.#error) client.fail(this.#error);
    return this.#clients.add(client);
  }

  onMiss(listener: (use: LateUse) => void): Undo {
    return this.#missListeners.add(listener);
  }

  inBackground<T>(work: () => T): T {
    return work();
  }

  /** Each op of `work` uploads its inputs and starts its pipeline, but is not dispatched. */
  sketch<T>(work: () => T): T {
    const outer = this.#isSketching;
    this.#isSketching = true;
    return undoingAfter([() => (this.#isSketching = outer)], work);
  }

  drained(): Promise<unknown> {
    return Promise.all([this.#pool.settled(), this.#deferral.drained()]);
  }

  replay({ source }: ProgramEntry, onFailure: () => void): void {
    const { device } = this.#backend;
    const pipeline = this.#pool.obtain(source, () => device.createShaderModule({ code: source }));
    this.#pool.start(pipeline, true);
    pipeline.whenSettled(() => {
      if (pipeline.failure && !this.#error) onFailure();
    });
  }

  has(source: string): boolean {
    return this.#pool.has(source);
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

  #use(pipeline: Pipeline, dispatch: Dispatch): void {
    const { source } = pipeline;
    const isWarming = this.#clients.size > 0;
    if (isWarming) this.#clients.tell((client) => client.used({ source }));
    if (pipeline.isNeeded) return;
    pipeline.isNeeded = true;
    const linked = !pipeline.isStarted;
    if (!isWarming) this.#missListeners.tell((listener) => listener({ source, linked }));
    const mayDefer = isWarming || this.#defersMisses || this.#deferral.isBusy;
    this.#pool.start(pipeline, mayDefer && !this.#deferral.cannotWait(dispatch));
  }

  #settled({ source, failure, isNeeded }: Pipeline): void {
    if (!failure) this.#clients.tell((client) => client.compiled(source));
    else if (isNeeded) this.#fail(this.#error ?? shaderFailed(failure.cause));
    this.#clients.tell((client) => client.advanced());
  }

  /** TF.js keeps what it reads with the tensor, so real data is read for real, in a sketch too. */
  #zeros(dataId: object): Uint8Array | Int32Array | Float32Array | undefined {
    if (!this.#isSketching || !this.#sketched.has(dataId)) return undefined;
    const { dtype, shape } = this.#backend.tensorMap.get(dataId);
    const Values = dtype === 'bool' ? Uint8Array : dtype === 'int32' ? Int32Array : Float32Array;
    return new Values(sizeOf(shape));
  }

  #fail(error: WarmupError): void {
    this.#clients.tell((client) => client.fail(error));
  }

  #close(error: WarmupError): void {
    if (this.#error) return;
    this.#error = error;
    this.#fail(error);
    this.#pool.close(error);
    this.#deferral.close(error);
    undoAll(this.#hooks);
  }
}
