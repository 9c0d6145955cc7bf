import { hook, undoAll, type Undo } from '../util/hook.js';
import type { Backend, Engine, Tensor } from './engine.js';
import { interceptReads } from './intercept.js';

/** The methods with which the engine moves data between backends. Every backend has them. */
interface Store extends Backend {
  move(dataId: object, values: unknown, shape: number[], dtype: string, refCount: number): void;
  disposeData(dataId: object, force?: boolean): boolean;
}

/**
 * Keeps copies, on one backend, of data that another backend owns. Without them TF.js would move
 * the data back and forth. A mirror has its original's `dataId`, so kernels find it as they find
 * their own backend's data.
 */
export class Mirrors {
  readonly #engine: Engine;
  readonly #store: Store;
  readonly #dataIds = new Set<object>();
  readonly #hooks: Undo[];

  constructor(engine: Engine, backend: Backend) {
    const store = (this.#store = backend as Store);
    const dataIds = this.#dataIds;
    this.#engine = engine;
    this.#hooks = [
      // A reshape's output shares its input's data, so references to a mirror are counted on the
      // backend that owns the original.
      hook(store, 'incRef', (original, dataId) =>
        dataIds.has(dataId) ? ownerOf(engine, dataId)!.incRef(dataId) : original(dataId),
      ),
      hook(store, 'disposeData', (original, dataId, force) =>
        dataIds.has(dataId)
          ? (ownerOf(engine, dataId) as Store).disposeData(dataId, force)
          : original(dataId, force),
      ),
      // Reads use the mirror, since the original may be on the GPU by now, or lost with its
      // context.
      interceptReads(engine, 'mirror', {
        read: (original, dataId) => (dataIds.has(dataId) ? store.read(dataId) : original(dataId)),
        readSync: (original, dataId) =>
          dataIds.has(dataId) ? store.readSync(dataId) : original(dataId),
      }),
      onDataFreed(engine, (dataId) => this.#drop(dataId)),
    ];
  }

  /** Makes a tensor's data readable by this backend's kernels. Blocks if it is only on the GPU. */
  ensure({ dataId }: Tensor): void {
    const { backend, shape, dtype } = this.#engine.state.tensorInfo.get(dataId)!;
    if (backend === this.#store || this.#dataIds.has(dataId)) return;
    this.#store.move(
      dataId,
      detach(backend, dataId, this.#engine.readSync(dataId)),
      shape,
      dtype,
      1,
    );
    this.#dataIds.add(dataId);
  }

  close(): void {
    for (const dataId of this.#dataIds) this.#drop(dataId);
    undoAll(this.#hooks);
  }

  #drop(dataId: object): void {
    if (this.#dataIds.delete(dataId)) this.#store.disposeData(dataId, true);
  }
}

/** Where a GPU backend keeps the values that it has not uploaded. */
type Holder = Partial<Record<'texData' | 'tensorMap', WeakMap<object, { values?: unknown }>>>;

/**
 * Copies values that a GPU backend has not uploaded yet, and has that backend use the copy too.
 * Their array may be the app's own, which the app is free to overwrite once an op has uploaded it.
 * A mirror takes the place of that upload, so it must let go of the array as well.
 */
function detach(owner: Backend, dataId: object, values: unknown): unknown {
  const { texData, tensorMap = texData } = owner as Holder;
  const data = tensorMap?.get(dataId);
  return data && data.values === values ? (data.values = (values as number[]).slice()) : values;
}

/** Returns the backend that holds the data, according to the engine. */
export const ownerOf = (engine: Engine, dataId: object): Backend | undefined =>
  engine.state.tensorInfo.get(dataId)?.backend;

/**
 * True if a tensor has the dtype that its data was stored with. A cast on WebGL may reuse its
 * input's data under another dtype, and a mirror of that data would have the wrong type.
 */
export const hasOwnDtype = (engine: Engine, { dataId, dtype }: Tensor): boolean =>
  engine.state.tensorInfo.get(dataId)?.dtype === dtype;

/**
 * Calls `listener` when data is freed. The engine calls `removeDataId` once the data's last tensor
 * is disposed.
 */
export function onDataFreed(engine: Engine, listener: (dataId: object) => void): Undo {
  return hook(engine, 'removeDataId', (original, dataId, backend) => {
    original(dataId, backend);
    if (!ownerOf(engine, dataId)) listener(dataId);
  });
}

/** Runs a kernel, and should it throw, frees the outputs that it had made by then. */
export function freeingOnFailure<T>(engine: Engine, backend: Backend, run: () => T): T {
  const store = backend as Store & { write(...args: unknown[]): object };
  const written: object[] = [];
  const unhook = hook(store, 'write', (original, ...args) => {
    written.push(original(...args));
    return written.at(-1)!;
  });
  try {
    return run();
  } catch (error) {
    for (const dataId of written) if (!ownerOf(engine, dataId)) store.disposeData(dataId, true);
    throw error;
  } finally {
    unhook();
  }
}
