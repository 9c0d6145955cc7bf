// A WebGPU device of our own, for where TF.js is not. Its pipelines reach a page through the browser's cache.
import { Pipeline, type GpuDevice } from './pipeline.js';

interface Adapter {
  features: Set<string>;
  limits: Record<string, number>;
  requestDevice(descriptor: object): Promise<GpuDevice & { destroy(): void }>;
}

/** What TF.js's WebGPU backend asks its adapter for. The browser's cache keeps each kind of device apart. */
const FEATURES = ['timestamp-query', 'bgra8unorm-storage'];
const LIMITS = [
  'maxComputeWorkgroupStorageSize',
  'maxComputeWorkgroupsPerDimension',
  'maxStorageBufferBindingSize',
  'maxBufferSize',
  'maxComputeWorkgroupSizeX',
  'maxComputeInvocationsPerWorkgroup',
];

export interface OffscreenGpu {
  /** Creates a text's pipeline, and gives whether the driver took it. */
  build(source: string): Promise<boolean>;
  close(): void;
}

/** Gives nothing where there is no WebGPU. */
export async function openOffscreenGpu(): Promise<OffscreenGpu | undefined> {
  const { gpu } = navigator as {
    gpu?: { requestAdapter(options: object): Promise<Adapter | null> };
  };
  const adapter = await gpu?.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) return undefined;
  const device = await adapter.requestDevice({
    requiredFeatures: FEATURES.filter((name) => adapter.features.has(name)),
    requiredLimits: Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]])),
  });
  return {
    async build(code) {
      const pipeline = new Pipeline(device, code, device.createShaderModule({ code }));
      pipeline.createAsync();
      await pipeline.settled();
      return !pipeline.failure;
    },
    close: () => device.destroy(),
  };
}
