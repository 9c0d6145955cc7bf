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

/** TF.js works these out from `WEBGL_PACK`, once. */
const FOLLOW_PACK = /^WEBGL_(PACK_|LAZILY_UNPACK|CONV_IM2COL)/;

/** Every tensor's data reaches a backend through one of these. */
interface Receiver {
  write(...args: unknown[]): object;
  move(dataId: object, ...rest: unknown[]): void;
}

/**
 * A backend with flags of its own on which nothing is compiled yet, neither by TF.js nor in any
 * cache below it. It is never the active one, so none of the app's work lands on it.
 */
export class Sandbox {
  readonly backend: PinnedBackend;
  readonly #undo: Undo[] = [];
  #programs = 0;

  /** `home` is where the app's tensors go back to, if any have been used here. */
  constructor(original: PinnedBackend, flags: Flags, home: Backend) {
    const { engine, name, instance } = original;
    const options = {
      // Seven digits, which a float holds exactly and no coordinate reaches.
      salt: 8_000_000 + Math.floor(8_000_000 * Math.random()),
      onCompile: () => this.#programs++,
    };
    const copy = coldCopyOf(original, options);
    if (copy) this.#undo.push(copy.dispose);
    const used = copy?.instance ?? instance;
    if (used !== home) this.#undo.push(returningData(engine, used, home));
    this.backend = new PinnedBackend(engine, name, used, withFlags(engine.ENV.flags, flags));
  }

  /** How many programs or pipelines it has made. */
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

/** TF.js moves a tensor to the backend that uses it. The result moves back those that still live. */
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
