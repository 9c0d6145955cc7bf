export interface PipelineDescriptor {
  layout: unknown;
  label?: string;
  compute: { module: object; entryPoint: string };
}

/** The part of `GPUDevice` that we use. */
export interface GpuDevice {
  lost: Promise<unknown>;
  createShaderModule(descriptor: { code: string }): object;
  createComputePipeline(descriptor: PipelineDescriptor): object;
  createComputePipelineAsync(descriptor: PipelineDescriptor): Promise<object>;
}

/** One WGSL text on its way from a shader module to a compute pipeline. */
export class Pipeline {
  readonly source: string;
  readonly module: { label?: string };
  /** Whether an op has needed it. Until then, only a replay can have started it. */
  isNeeded = false;
  readonly #device: GpuDevice;
  /** Set while the creation is pending: those who wait for its end. */
  #waiters?: (() => void)[];
  #handle?: object;
  #failure?: { cause: unknown };

  constructor(device: GpuDevice, source: string, module: object) {
    this.#device = device;
    this.source = source;
    this.module = module;
  }

  /** The `GPUComputePipeline`, once there is one. */
  get handle(): object | undefined {
    return this.#handle;
  }

  get failure(): { cause: unknown } | undefined {
    return this.#failure;
  }

  get isPending(): boolean {
    return !!this.#waiters;
  }

  get isStarted(): boolean {
    return !!(this.#waiters ?? this.#handle ?? this.#failure);
  }

  /** Starts the creation, or with `after`, counts as pending now and starts it then, unless `createNow` has come first. */
  createAsync(after?: Promise<void>): void {
    this.#waiters = [];
    const create = async (): Promise<void> => {
      if (this.isPending) {
        this.#succeed(await this.#device.createComputePipelineAsync(this.#descriptor()));
      }
    };
    (after ? after.then(create) : create()).catch((cause) => this.fail(cause));
  }

  /** Creates the pipeline synchronously, unless it exists or has failed. A pending result is discarded. */
  createNow(): void {
    if (this.isPending) this.#succeed(this.#device.createComputePipeline(this.#descriptor()));
    else if (!this.isStarted) this.#handle = this.#device.createComputePipeline(this.#descriptor());
  }

  fail(cause: unknown): void {
    if (!this.#handle) this.#failure ??= { cause };
    this.#settle();
  }

  /** Calls `listener` as soon as the creation is not pending, which may be now. */
  whenSettled(listener: () => void): void {
    if (this.#waiters) this.#waiters.push(listener);
    else listener();
  }

  settled(): Promise<void> {
    return new Promise((resolve) => this.whenSettled(resolve));
  }

  #succeed(handle: object): void {
    if (this.isPending) this.#handle = handle;
    this.#settle();
  }

  #settle(): void {
    const waiters = this.#waiters ?? [];
    this.#waiters = undefined;
    for (const waiter of waiters) waiter();
  }

  /** As TF.js describes each of its pipelines. */
  #descriptor(): PipelineDescriptor {
    const { module } = this;
    return { layout: 'auto', label: module.label, compute: { module, entryPoint: '_start' } };
  }
}
