import { hook, undoAll } from '../../util/hook.js';
import type { Engine } from '../engine.js';
import type { ColdCopy, ColdCopyOptions } from '../cold-copy.js';
import type { WebgpuBackend } from './backend.js';

/** A WebGPU backend like the app's, on the same device. */
export function coldWebgpu(
  real: WebgpuBackend,
  engine: Engine,
  { salt, onCompile }: ColdCopyOptions,
): ColdCopy {
  const { device, adapterInfo, thresholdToIncreaseWorkgroups } = real;
  const Backend = real.constructor as new (gpu: typeof device) => WebgpuBackend;
  const instance = Object.assign(new Backend(device), {
    adapterInfo,
    thresholdToIncreaseWorkgroups,
  });
  // The app's own shaders pass through the same device.
  const isOurs = (): boolean => engine.backendInstance === instance;
  const counted = <D, P>(original: (descriptor: D) => P, descriptor: D): P => {
    if (isOurs()) onCompile();
    return original(descriptor);
  };

  const undo = [
    hook(device, 'createShaderModule', (original, descriptor) => {
      const test = `if (NumWorkgroups.z == ${salt}u) { return; }`;
      const code = descriptor.code.replace('localId = LocalId;', `${test} $&`);
      return original(isOurs() ? { ...descriptor, code } : descriptor);
    }),
    hook(device, 'createComputePipeline', (original, each) => counted(original, each)),
    hook(device, 'createComputePipelineAsync', (original, each) => counted(original, each)),
    () => instance.dispose(),
  ];
  return { instance, dispose: () => undoAll(undo) };
}
