import type { Op } from '../cache/manifest.js';
import type { Device, LateUse } from './device.js';
import { hook, undoAll, type Undo } from './util/hook.js';
import { READ_BACK } from './journal.js';
import { Lru } from './util/lru.js';
import { aroundKernels, opOf, type Engine } from './tfjs/engine.js';

/** The most recent warm-ups that still hear of misses. */
const MAX_WATCHERS = 32;

export type MissWatcher = (use: LateUse, op: Op) => void;

const watchers = new WeakMap<Device, Lru<MissWatcher>>();

/** Tells `watcher` of what is compiled from now on. It replaces an earlier one of the same name. */
export function watchMisses(
  engine: Engine,
  device: Device,
  name: string,
  watcher: MissWatcher,
): void {
  if (!device.language) return;
  const known = watchers.get(device) ?? listen(engine, device);
  known.evict(name);
  known.obtain(name, () => watcher);
}

function listen(engine: Engine, device: Device): Lru<MissWatcher> {
  const known = new Lru<MissWatcher>(MAX_WATCHERS);
  watchers.set(device, known);
  /** The running kernel's misses, which wait for its output shapes. */
  let inKernel: LateUse[] | undefined;

  // Never inside a kernel, where the app's callback could run ops of its own.
  const tell = (use: LateUse, op: Op): void =>
    known.entries.forEach((watcher) => queueMicrotask(() => watcher(use, op)));

  device.missListeners.add((use) => {
    if (inKernel) inKernel.push(use);
    else {
      tell(use, { kernel: READ_BACK, inputShapes: use.shapes ?? [], outputShapes: [], count: 1 });
    }
  });
  const hooks: Undo[] = [
    aroundKernels(engine, (call, run) => {
      if (inKernel) return void run();
      const uses: LateUse[] = (inKernel = []);
      try {
        const outputs = run();
        for (const use of uses) tell(use, opOf(call, outputs));
      } finally {
        inKernel = undefined;
      }
    }),
    hook(engine.backend, 'dispose', (original) => {
      undoAll(hooks);
      original();
    }),
  ];
  return known;
}
