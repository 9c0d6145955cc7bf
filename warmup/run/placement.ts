import type { Device } from '../device.js';
import { inputsOf, type Engine, type Tensor } from '../tfjs/engine.js';
import { interceptKernels } from '../tfjs/intercept.js';
import type { Undo } from '../util/hook.js';
import { as3D } from '../util/shapes.js';

/**
 * Notices when an input that an op used on the CPU has since moved to the GPU. Where its inputs are
 * decides which shader an op needs, so that op will take another path the next time.
 */
export class Placement {
  readonly #engine: Engine;
  readonly #device: Device;
  readonly #usedOnCpu = new Set<object>();

  constructor(engine: Engine, device: Device) {
    this.#engine = engine;
    this.#device = device;
  }

  get hasChanged(): boolean {
    return [...this.#usedOnCpu].some((dataId) => this.#device.onGpu(dataId));
  }

  watch(): Undo {
    return interceptKernels(this.#engine, 'placement', (call, run) => {
      const outputs = run();
      const inputs = inputsOf(call);
      if (call.kernelName === 'Reshape' && isFree(inputs[0], outputs as Tensor)) return outputs;
      for (const { dataId } of inputs) if (!this.#device.onGpu(dataId)) this.#usedOnCpu.add(dataId);
      return outputs;
    });
  }
}

/** A reshape that keeps the rows and columns needs no shader, wherever its input is. */
const isFree = (from: Tensor, to: Tensor): boolean =>
  `${as3D(from.shape).slice(1)}` === `${as3D(to.shape).slice(1)}`;
