import type { Device } from '../device.js';
import { inputsOf, type Tensor } from '../tfjs/engine.js';
import { interceptKernels, interceptReads } from '../tfjs/intercept.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import type { Undo } from '../util/hook.js';

/**
 * A run whose results are thrown away, so that the device compiles each op and computes
 * none. Only what depends on the inputs is left undone: a value made from weights alone may be kept.
 */
export class DryRun {
  readonly #backend: PinnedBackend;
  readonly #device: Device;
  /** The data that depends on the inputs. */
  readonly #unreal = new WeakSet<object>();
  #wasRead = false;

  constructor(backend: PinnedBackend, device: Device, inputs: Tensor[]) {
    this.#backend = backend;
    this.#device = device;
    for (const { dataId } of inputs) this.#unreal.add(dataId);
  }

  /** Whether the model has asked for values that were never computed. The run is then of no use. */
  get wasRead(): boolean {
    return this.#wasRead;
  }

  /** Dry-runs the kernels that run until the hooks come off. */
  hooks(): Undo[] {
    const { engine, instance } = this.#backend;
    return [
      interceptKernels(engine, 'dryRun', (call, run) => {
        if (!inputsOf(call).some(({ dataId }) => this.#unreal.has(dataId))) return run();
        const outputs = this.#device.dryRun(run);
        for (const { dataId } of [outputs].flat()) this.#unreal.add(dataId);
        return outputs;
      }),
      // A synchronous read within a step starts as an asynchronous one. The data may be a kernel's
      // temporary, which we have not seen, so any download counts.
      interceptReads(instance, 'dryRun', {
        read: (original, dataId) => {
          this.#wasRead ||= this.#device.mustDownload(dataId);
          return original(dataId);
        },
      }),
    ];
  }
}
