import type { Undo } from '../../util/hook.js';
import { sizeOf } from '../../util/shapes.js';
import type { Engine } from '../engine.js';
import type { WebgpuBackend } from './backend.js';

/** On the GPU, every dtype takes this much. */
const BYTES_PER_VALUE = 4;

/** References on the data of queued work, so that TF.js recycles none of its buffers meanwhile. */
export class Holds {
  readonly #backend: WebgpuBackend;
  readonly #engine: Engine;
  /** Each has one reference of ours, however many commands use it. */
  readonly #held = new Map<object, { users: number; bytes: number }>();
  #bytes = 0;

  constructor(backend: WebgpuBackend, engine: Engine) {
    this.#backend = backend;
    this.#engine = engine;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** How many of the data would be gone but for us. */
  get orphans(): number {
    return [...this.#held.keys()].filter((dataId) => this.#backend.refCount(dataId) === 1).length;
  }

  has(dataId: object): boolean {
    return this.#held.has(dataId);
  }

  take(dataIds: object[]): Undo {
    for (const dataId of dataIds) (this.#held.get(dataId) ?? this.#hold(dataId)).users++;
    return () => dataIds.forEach((dataId) => this.#release(dataId));
  }

  #hold(dataId: object): { users: number } {
    const { shape } = this.#backend.tensorMap.get(dataId);
    const hold = { users: 0, bytes: sizeOf(shape) * BYTES_PER_VALUE };
    this.#backend.incRef(dataId);
    this.#held.set(dataId, hold);
    this.#bytes += hold.bytes;
    return hold;
  }

  #release(dataId: object): void {
    const backend = this.#backend;
    const hold = this.#held.get(dataId)!;
    if (--hold.users) return;
    this.#held.delete(dataId);
    this.#bytes -= hold.bytes;
    // The engine forgets data only when its own call frees it. Data that has moved has no count.
    if (backend.refCount(dataId) && backend.disposeData(dataId)) {
      this.#engine.removeDataId(dataId, backend);
    }
  }
}
