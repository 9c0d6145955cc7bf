// Tells the kinds of backend apart, and makes the right `Device` for each.
import { plainDevice, type Device, type DeviceOwner } from '../device.js';
import type { Warning } from '../error.js';
import { rendererOf } from '../webgl/driver.js';
import { isKnownEngine, type Backend } from './engine.js';
import type { PinnedBackend } from './pinned-backend.js';
import { isRecognised, isWebgl } from './webgl/backend.js';
import { webglDevice } from './webgl/device.js';
import { isWebgpu, mustDownload } from './webgpu/backend.js';
import { WebgpuDevice } from './webgpu/device.js';

/** True if we recognise this TF.js's internals. Otherwise we change nothing in it. */
export const isKnown = ({ engine, instance }: PinnedBackend): boolean =>
  isKnownEngine(engine) && (!isWebgl(instance) || isRecognised(instance));

export const UNKNOWN_TFJS: Warning = {
  code: 'UNKNOWN_INTERNALS',
  message:
    'This TF.js is not built as 1.3 to 4.22 are, so it is left as it is, and the page may freeze.',
};

/** True for a WebGL or WebGPU backend whose internals we recognise. */
export const isGpu = (backend: PinnedBackend): boolean =>
  isKnown(backend) && (isWebgl(backend.instance) || isWebgpu(backend.instance));

export function newDevice(backend: PinnedBackend, owner: DeviceOwner): Device {
  const { engine, instance } = backend;
  if (!isKnown(backend)) return plainDevice(UNKNOWN_TFJS);
  if (isWebgl(instance)) return webglDevice(instance, engine.ENV, owner);
  return isWebgpu(instance) ? new WebgpuDevice(instance, engine, owner) : plainDevice();
}

export function rendererName(backend: Backend): string | null {
  if (isWebgl(backend)) return rendererOf(backend.gpgpu.gl);
  if (!isWebgpu(backend)) return null;
  const { vendor = '', architecture = '' } = backend.adapterInfo ?? {};
  return `${vendor} ${architecture}`.trim();
}

/** How many programs or pipelines TF.js's own cache holds. */
export function stockPrograms(backend: Backend): number {
  const cache = isWebgl(backend) ? backend.binaryCache : isWebgpu(backend) && backend.pipelineCache;
  return Object.keys(cache || {}).length;
}

/** True if the data has no copy on the CPU, so that reading it takes a download. */
export function isOnlyOnGpu(backend: Backend, dataId: object): boolean {
  if (!isWebgl(backend)) return isWebgpu(backend) && mustDownload(backend, dataId);
  const data = backend.texData.has(dataId) ? backend.texData.get(dataId) : undefined;
  return !!data?.texture && !data.values;
}

export const isWebgl2 = (backend: Backend): boolean =>
  isWebgl(backend) && !!backend.gpgpu.gl.fenceSync;
