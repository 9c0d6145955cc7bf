import { plainDevice, type Device } from '../device.js';
import { isKnownEngine, type Backend } from './engine.js';
import type { PinnedBackend } from './pinned-backend.js';
import { isRecognised, isWebgl } from './webgl/backend.js';
import { webglDevice } from './webgl/device.js';
import { isWebgpu } from './webgpu/backend.js';
import { WebgpuDevice } from './webgpu/device.js';

const devices = new WeakMap<Backend, Device>();

/** Whether we know this TF.js's insides. If not, we change nothing in it. */
export const isKnown = ({ engine, instance }: PinnedBackend): boolean =>
  isKnownEngine(engine) && (!isWebgl(instance) || isRecognised(instance, engine.ENV));

export const UNKNOWN_TFJS =
  'This TF.js is not built as 3.8 to 4.22 are, so it is left as it is, and the page may freeze.';

function newDevice(backend: PinnedBackend): Device {
  const { engine, instance } = backend;
  if (!isKnown(backend)) {
    return plainDevice((client) => client.warn('UNKNOWN_INTERNALS', UNKNOWN_TFJS));
  }
  if (isWebgl(instance)) return webglDevice(instance, engine.ENV);
  return isWebgpu(instance) ? new WebgpuDevice(instance, engine) : plainDevice();
}

/** The first call for a GPU backend hooks it for good. */
export function deviceOf(backend: PinnedBackend, genericShaders: boolean): Device {
  const device = devices.get(backend.instance) ?? backend.run(() => newDevice(backend));
  devices.set(backend.instance, device);
  device.useGenericShaders(genericShaders);
  return device;
}

/** Whether turning on shape uniforms would cost no program that is already warm. */
export function isFreshWebgl(backend: Backend): boolean {
  if (!isWebgl(backend) || !backend.gpgpu.gl.fenceSync) return false;
  return !Object.keys(backend.binaryCache ?? {}).length && !devices.get(backend)?.programCount;
}
