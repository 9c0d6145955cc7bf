import { Lru } from '../util/lru.js';

const MAX_PIPELINES = 2048;

interface PipelineDescriptor {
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

/** The compute pipelines of one device, one for each WGSL text. */
export class PipelinePool {
  readonly pipelines = new Lru<object>(MAX_PIPELINES);
  readonly pending = new Map<string, Promise<void>>();
  onCreate?: (source: string) => void;

  constructor(private readonly device: GpuDevice) {}

  get(source: string): object | undefined {
    return this.pipelines.entries.get(source);
  }

  add(source: string, pipeline: object): object {
    this.onCreate?.(source);
    return this.pipelines.obtain(source, () => pipeline);
  }

  createAsync(source: string): Promise<void> {
    const creation =
      this.pending.get(source) ??
      this.device
        .createComputePipelineAsync({
          // TF.js's layout and entry point.
          layout: 'auto',
          compute: {
            module: this.device.createShaderModule({ code: source }),
            entryPoint: '_start',
          },
        })
        .then((pipeline) => void this.add(source, pipeline))
        .finally(() => this.pending.delete(source));
    this.pending.set(source, creation);
    return creation;
  }
}
