import { Lru } from '../util/lru.js';

const MAX_PIPELINES = 2048;

export interface PipelineDescriptor {
  layout: unknown;
  compute: { module: object; entryPoint?: string };
}

/** The part of `GPUDevice` that we use. */
export interface GpuDevice {
  lost: Promise<unknown>;
  createShaderModule(descriptor: { code: string }): object;
  createComputePipeline(descriptor: PipelineDescriptor): object;
  createComputePipelineAsync(descriptor: PipelineDescriptor): Promise<object>;
}

/** The entry point of each of TF.js's shaders. */
export const ENTRY_POINT = '_start';

/** The compute pipelines of one device, one for each WGSL text. */
export class PipelinePool {
  readonly #pipelines = new Lru<object>(MAX_PIPELINES);
  readonly #pending = new Map<string, Promise<void>>();
  readonly #device: GpuDevice;
  readonly #onCreate: (source: string) => void;

  constructor(device: GpuDevice, onCreate: (source: string) => void) {
    this.#device = device;
    this.#onCreate = onCreate;
  }

  get size(): number {
    return this.#pipelines.size;
  }

  /** The creations that have not finished. */
  get pending(): Promise<void>[] {
    return [...this.#pending.values()];
  }

  get(source: string): object | undefined {
    return this.#pipelines.get(source);
  }

  add(source: string, pipeline: object): object {
    this.#onCreate(source);
    return this.#pipelines.set(source, pipeline);
  }

  createAsync(source: string): Promise<void> {
    const creation = this.#pending.get(source) ?? this.#create(source);
    this.#pending.set(source, creation);
    return creation;
  }

  #create(source: string): Promise<void> {
    const module = this.#device.createShaderModule({ code: source });
    return this.#device
      .createComputePipelineAsync({ layout: 'auto', compute: { module, entryPoint: ENTRY_POINT } })
      .then((pipeline) => void this.add(source, pipeline))
      .finally(() => this.#pending.delete(source));
  }
}
