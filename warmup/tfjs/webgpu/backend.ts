import { hasMethods } from '../../util/values.js';
import type { GpuDevice } from '../../webgpu/pipeline.js';
import type { Backend } from '../engine.js';

export interface WebgpuProgram {
  shaderKey: string;
  outputShape: number[];
  dispatch: number[];
  pipeline?: object;
}

export interface TensorInfo {
  dataId: object;
  shape: number[];
}

export interface Uniform {
  type: string;
  data: number[];
}

/** The arguments of `recordAndSubmit`. */
export type Dispatch = [
  program: WebgpuProgram,
  output: TensorInfo,
  inputs: TensorInfo[],
  uniforms?: Uniform[],
];

export interface TensorData {
  dtype: string;
  shape: number[];
  refCount: number;
  values?: unknown;
  resource?: object;
  /** Whether the resource is the app's: a zero-copy buffer, or the texture of a canvas. */
  external?: boolean;
}

export interface WebgpuBackend extends Backend {
  adapterInfo?: { vendor?: string; architecture?: string };
  thresholdToIncreaseWorkgroups: number;
  device: GpuDevice;
  pipelineCache: Record<string, object | undefined>;
  tensorMap: { has(dataId: object): boolean; get(dataId: object): TensorData };
  /** Set within `tf.time`. */
  activeTimers?: unknown;
  commandEncoder: object | null;
  runWebGPUProgram(...args: unknown[]): TensorInfo;
  recordAndSubmit(...dispatch: Dispatch): void;
  endComputePassEncoder(): void;
  submitQueue(): void;
  checkCompileCompletionAsync(): Promise<void>;
  readToGPU(dataId: object): unknown;
  time(work: () => void): Promise<unknown>;
  disposeData(dataId: object, force?: boolean): boolean;
  refCount(dataId: object): number;
  numDataIds(): number;
}

export function isWebgpu(backend: Backend): backend is WebgpuBackend {
  const { device, pipelineCache, tensorMap } = backend as WebgpuBackend;
  return (
    !!pipelineCache &&
    hasMethods(backend, 'runWebGPUProgram', 'recordAndSubmit', 'endComputePassEncoder') &&
    hasMethods(backend, 'submitQueue') &&
    hasMethods(tensorMap, 'has', 'get') &&
    hasMethods(device, 'createComputePipelineAsync')
  );
}

/** Looks without `get`'s side effect, which is to fetch the data from another backend. */
export const dataOf = ({ tensorMap }: WebgpuBackend, dataId: object): TensorData | undefined =>
  tensorMap.has(dataId) ? tensorMap.get(dataId) : undefined;

export function mustDownload(backend: WebgpuBackend, dataId: object): boolean {
  const data = dataOf(backend, dataId);
  return !!data?.resource && !data.values;
}

/** Hands the GPU what TF.js has encoded, which it would otherwise keep until its batch is full. */
export function submitEncoded(backend: WebgpuBackend): void {
  if (!backend.commandEncoder) return;
  backend.endComputePassEncoder();
  backend.submitQueue();
}
