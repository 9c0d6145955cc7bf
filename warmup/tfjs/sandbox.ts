import type { Flags } from '../manifest.js';
import { hook, undoAll, type Undo } from '../util/hook.js';
import type { ColdCopy, ColdCopyOptions } from './cold-copy.js';
import { isKnown } from './devices.js';
import type { Backend, Engine } from './engine.js';
import { PinnedBackend } from './pinned-backend.js';
import { isWebgl } from './webgl/backend.js';
import { coldWebgl } from './webgl/cold-copy.js';
import { isWebgpu } from './webgpu/backend.js';
import { coldWebgpu } from './webgpu/cold-copy.js';

/**
 * The flags whose defaults TF.js derives from `WEBGL_PACK`. It caches them, so they must be dropped
 * when that flag changes.
 */
const FOLLOW_PACK = /^WEBGL_(PACK_|LAZILY_UNPACK|CONV_IM2COL)/;

/** Every tensor's data reaches a backend through one of these. */
interface Receiver {
  write(...args: unknown[]): object;
  move(dataId: object, ...rest: unknown[]): void;
}

/**
 * A backend for measurements, with flags of its own. A GPU backend is copied, so that nothing is
 * compiled yet, in TF.js or in any cache below it. A sandbox is never made the app's active
 * backend.
 */
export class Sandbox {
  readonly backend: PinnedBackend;
  readonly #undo: Undo[] = [];
  #programs = 0;

  /** `home` is the backend to which `close` moves any of the app's tensors that were used here. */
  constructor(original: PinnedBackend, flags: Flags, home: Backend) {
    const { engine, name, instance } = original;
    const options = {
      // The salt is below 2^24, so a float holds it exactly, and is far above any texture
      // coordinate.
      salt: 8_000_000 + Math.floor(8_000_000 * Math.random()),
      onCompile: () => this.#programs++,
    };
    const copy = coldCopyOf(original, options);
    if (copy) this.#undo.push(copy.dispose);
    const used = copy?.instance ?? instance;
    if (used !== home) this.#undo.push(returningData(engine, used, home));
    this.backend = new PinnedBackend(engine, name, used, withFlags(engine.ENV.flags, flags));
  }

  /** How many programs or pipelines have been compiled in the sandbox. */
  get programs(): number {
    return this.#programs;
  }

  close(): void {
    undoAll(this.#undo);
  }
}

function coldCopyOf(original: PinnedBackend, options: ColdCopyOptions): ColdCopy | undefined {
  const { engine, instance } = original;
  if (!isKnown(original)) return;
  if (isWebgl(instance)) return coldWebgl(instance, engine.ENV, options);
  if (isWebgpu(instance)) return coldWebgpu(instance, engine, options);
}

function withFlags(appFlags: Flags, flags: Flags): Flags {
  const isStale = (flag: string): boolean => 'WEBGL_PACK' in flags && FOLLOW_PACK.test(flag);
  const kept = Object.entries(appFlags).filter(([flag]) => !isStale(flag));
  return { ...Object.fromEntries(kept), ...flags };
}

/**
 * Tracks the data that `backend` receives, since TF.js moves a tensor to the backend that uses it.
 * The returned function moves the data that is still live to `home`.
 */
function returningData(engine: Engine, backend: Backend, home: Backend): Undo {
  const receiver = backend as Backend & Receiver;
  const received = new Set<object>();
  const hooks = [
    hook(receiver, 'move', (original, dataId, ...rest) => {
      received.add(dataId);
      original(dataId, ...rest);
    }),
    hook(receiver, 'write', (original, ...args) => {
      const dataId = original(...args);
      received.add(dataId);
      return dataId;
    }),
  ];
  return () => {
    undoAll(hooks);
    for (const dataId of received) {
      if (engine.state.tensorInfo.get(dataId)?.backend === backend) engine.moveData(home, dataId);
    }
  };
}
