import type { Device } from '../device.js';
import { inputsOf, type Tensor } from '../tfjs/engine.js';
import { interceptKernels, interceptReads } from '../tfjs/intercept.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import type { Undo } from '../util/hook.js';

/**
 * A run whose results are thrown away, so that the device compiles each op without computing it.
 * Ops that do not depend on the inputs still run in full, because a model may keep a value that it
 * made from weights alone.
 */
export class DryRun {
  readonly #backend: PinnedBackend;
  readonly #device: Device;
  /** The ids of the inputs' data, and of all data that depends on the inputs. */
  readonly #inputDependent = new WeakSet<object>();
  #wasRead = false;

  constructor(backend: PinnedBackend, device: Device, inputs: Tensor[]) {
    this.#backend = backend;
    this.#device = device;
    for (const { dataId } of inputs) this.#inputDependent.add(dataId);
  }

  /** Whether the model has asked for values that were never computed. The run is then of no use. */
  get wasRead(): boolean {
    return this.#wasRead;
  }

  /** Installs the hooks that dry-run kernels, and returns the functions that remove them. */
  hooks(): Undo[] {
    const { engine, instance } = this.#backend;
    return [
      interceptKernels(engine, 'dryRun', (call, run) => {
        if (!inputsOf(call).some(({ dataId }) => this.#inputDependent.has(dataId))) return run();
        const outputs = this.#device.dryRun(run);
        for (const { dataId } of [outputs].flat()) this.#inputDependent.add(dataId);
        return outputs;
      }),
      // Hooking `read` is enough, since a synchronous read within a step starts as an asynchronous
      // read. The data may be a kernel's temporary, which we have not seen, so any download counts.
      interceptReads(instance, 'dryRun', {
        read: (original, dataId) => {
          this.#wasRead ||= this.#device.mustDownload(dataId);
          return original(dataId);
        },
      }),
    ];
  }
}
