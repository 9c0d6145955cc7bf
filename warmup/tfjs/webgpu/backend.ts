import { hasMethods } from '../../util/values.js';
import type { GpuDevice } from '../../webgpu/pool.js';
import type { Backend } from '../engine.js';

export interface WebgpuProgram {
  shaderKey: string;
  pipeline?: object;
}

export interface WebgpuBackend extends Backend {
  adapterInfo: unknown;
  thresholdToIncreaseWorkgroups: number;
  device: GpuDevice;
  pipelineCache: Record<string, object | undefined>;
  tensorMap: {
    has(dataId: object): boolean;
    get(dataId: object): { values?: unknown; resource?: unknown };
  };
  recordAndSubmit(program: WebgpuProgram, ...rest: unknown[]): void;
}

export function isWebgpu(backend: Backend): backend is WebgpuBackend {
  const { device, pipelineCache, tensorMap } = backend as WebgpuBackend;
  return (
    !!pipelineCache &&
    hasMethods(backend, 'recordAndSubmit') &&
    hasMethods(tensorMap, 'has', 'get') &&
    hasMethods(device, 'createComputePipelineAsync')
  );
}
