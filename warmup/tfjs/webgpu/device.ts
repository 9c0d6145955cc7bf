import type { ProgramEntry } from '../../../cache/manifest.js';
import type { Client, Device, LateUse } from '../../device.js';
import { messageOf, WarmupError } from '../../error.js';
import { hook, undoAll, type Undo } from '../../util/hook.js';
import { Listeners } from '../../util/listeners.js';
import { ENTRY_POINT, PipelinePool, type PipelineDescriptor } from '../../webgpu/pool.js';
import { aroundKernels, type Engine, type KernelResult } from '../engine.js';
import type { WebgpuBackend } from './backend.js';

/** What TF.js gets in place of a pipeline that is still being created. It never outlives the op. */
const NOT_READY = {};

/**
 * Joins TF.js's WebGPU backend to a pool of pipelines. A kernel that needs a new pipeline starts
 * it asynchronously and dispatches nothing more; it is then interrupted, and later run again whole.
 */
export class WebgpuDevice implements Device {
  readonly language = 'wgsl';
  readonly genericShaders = false;
  readonly window = Infinity;
  readonly #backend: WebgpuBackend;
  readonly #pool: PipelinePool;
  readonly #clients = new Listeners<Client>();
  readonly #missListeners = new Listeners<(use: LateUse) => void>();
  /** The text of each shader module and pipeline. */
  readonly #sources = new WeakMap<object, string>();
  readonly #hooks: Undo[];
  #error?: WarmupError;
  /** Set inside a kernel: the pipelines that it has had to do without. */
  #lacking?: Promise<void>[];

  constructor(backend: WebgpuBackend, engine: Engine) {
    const { device } = backend;
    this.#backend = backend;
    this.#pool = new PipelinePool(device, (source) =>
      this.#clients.tell((client) => client.compiled(source)),
    );
    this.#hooks = [
      hook(device, 'createShaderModule', (original, descriptor) => {
        const module = original(descriptor);
        this.#sources.set(module, descriptor.code);
        return module;
      }),
      hook(device, 'createComputePipeline', (original, descriptor) =>
        engine.backendInstance === backend
          ? this.#pipelineFor(descriptor, original)
          : original(descriptor),
      ),
      hook(backend, 'recordAndSubmit', (original, program, ...rest) => {
        if (program.pipeline === NOT_READY) delete backend.pipelineCache[program.shaderKey];
        if (this.#lacking?.length) return;
        const source = this.#sources.get(program.pipeline!);
        if (source) this.#clients.tell((client) => client.used({ source }));
        original(program, ...rest);
      }),
      aroundKernels(engine, (_, run) => (this.#lacking ? run() : this.#runKernel(run))),
      hook(backend, 'dispose', (original) => {
        this.#close(
          new WarmupError('BACKEND_REMOVED', 'The backend was removed during the warm-up.'),
        );
        original();
      }),
    ];
    void device.lost.then(() =>
      this.#close(
        new WarmupError('CONTEXT_LOST', 'The WebGPU device was lost. Set a new backend.'),
      ),
    );
  }

  get backlog(): number {
    return this.#pool.pending.length;
  }

  get programCount(): number {
    return this.#pool.size;
  }

  useGenericShaders(): void {}

  deferMisses(): void {}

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

  sketch<T>(work: () => T): T {
    return work();
  }

  drained(): Promise<unknown> {
    return Promise.allSettled(this.#pool.pending);
  }

  replay({ source }: ProgramEntry, onFailure: () => void): void {
    if (!this.has(source)) this.#create(source).catch(onFailure);
  }

  has(source: string): boolean {
    return !!this.#pool.get(source);
  }

  onGpu(dataId: object): boolean {
    const { tensorMap } = this.#backend;
    return tensorMap.has(dataId) && !!tensorMap.get(dataId).resource;
  }

  mustDownload(dataId: object): boolean {
    return this.onGpu(dataId) && !this.#backend.tensorMap.get(dataId).values;
  }

  #pipelineFor(
    descriptor: PipelineDescriptor,
    create: (each: PipelineDescriptor) => object,
  ): object {
    const source = this.#sources.get(descriptor.compute.module);
    if (!source || descriptor.compute.entryPoint !== ENTRY_POINT) return create(descriptor);
    const known = this.#pool.get(source);
    if (!known && this.#lacking && this.#interruptible()) {
      const refuse = (cause: unknown): void =>
        this.#fail(new WarmupError('SHADER_FAILED', `A shader failed: ${messageOf(cause)}`, cause));
      this.#lacking.push(this.#create(source).catch(refuse));
      return NOT_READY;
    }
    if (!known && !this.#clients.size) {
      this.#missListeners.tell((listener) => listener({ source, linked: true }));
    }
    const pipeline = known ?? this.#pool.add(source, create(descriptor));
    this.#sources.set(pipeline, source);
    return pipeline;
  }

  #runKernel(run: () => KernelResult): KernelResult {
    const lacking: Promise<void>[] = (this.#lacking = []);
    try {
      const outputs = run();
      // Here the kernel has freed its temporaries, and its outputs are tracked like any tensor.
      return lacking.length ? this.#interruptible()!.interrupt(Promise.all(lacking)) : outputs;
    } finally {
      this.#lacking = undefined;
    }
  }

  #interruptible(): Client | undefined {
    return this.#clients.find((client) => client.canInterrupt());
  }

  #create(source: string): Promise<void> {
    return this.#pool
      .createAsync(source)
      .finally(() => this.#clients.tell((client) => client.advanced()));
  }

  #fail(error: WarmupError): void {
    this.#clients.tell((client) => client.fail(error));
  }

  #close(error: WarmupError): void {
    this.#fail((this.#error ??= error));
    undoAll(this.#hooks);
  }
}
