import { plainDevice, type Device } from '../device.js';
import type { Backend, Engine } from './engine.js';
import { isWebgl } from './webgl-backend.js';
import { webglDevice } from './webgl-device.js';
import { isWebgpu, webgpuDevice } from './webgpu-device.js';

const devices = new WeakMap<Backend, Device>();

/** The device of the active backend. The first call for a GPU backend hooks it for good. */
export function activeDevice(engine: Engine, generic: boolean): Device {
  const { backend } = engine;
  const device =
    devices.get(backend) ??
    (isWebgl(backend)
      ? webglDevice(backend, engine.ENV, generic)
      : isWebgpu(backend)
        ? webgpuDevice(backend, engine)
        : plainDevice());
  devices.set(backend, device);
  device.generic = generic && device.language === 'glsl';
  return device;
}

/** Whether turning on shape uniforms would cost no program that is already warm. */
export function isFreshWebgl(backend: Backend): boolean {
  if (!isWebgl(backend) || !backend.gpgpu.gl.fenceSync) return false;
  return !Object.keys(backend.binaryCache ?? {}).length && !devices.get(backend)?.programs;
}
