import type { Op } from '../../cache/manifest.js';
import type { Device, LateUse } from '../device.js';
import { aroundKernels, opOf } from '../tfjs/engine.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import { hook, undoAll, type Undo } from '../util/hook.js';
import { Lru } from '../util/lru.js';
import { READ_BACK } from './journal.js';

/** The most recent warm-ups that still hear of misses. */
const MAX_WATCHERS = 32;

/** It outlives its call, so it must hold neither the session nor the model. */
export interface MissWatcher {
  missed(use: LateUse, op: Op): void;
}

/** Tells the watchers of one device what it compiles outside any warm-up, and for which op. */
export class Misses {
  static readonly #byDevice = new WeakMap<Device, Misses>();
  readonly #watchers = new Lru<MissWatcher>(MAX_WATCHERS);
  /** The running kernel's misses, which wait for its output shapes. */
  #inKernel?: LateUse[];

  private constructor({ engine, instance }: PinnedBackend, device: Device) {
    const hooks: Undo[] = [
      device.onMiss((use) => this.#heard(use)),
      aroundKernels(engine, (call, run) => {
        if (this.#inKernel) return run();
        const uses: LateUse[] = (this.#inKernel = []);
        try {
          const outputs = run();
          for (const use of uses) this.#tell(use, opOf(call, outputs));
          return outputs;
        } finally {
          this.#inKernel = undefined;
        }
      }),
      hook(instance, 'dispose', (original) => {
        undoAll(hooks);
        original();
      }),
    ];
  }

  /** A watcher replaces an earlier one of the same name. */
  static watch(backend: PinnedBackend, device: Device, name: string, watcher: MissWatcher): void {
    if (!device.language) return;
    const misses = Misses.#byDevice.get(device) ?? new Misses(backend, device);
    Misses.#byDevice.set(device, misses);
    misses.#watchers.set(name, watcher);
  }

  #heard(use: LateUse): void {
    if (this.#inKernel) return void this.#inKernel.push(use);
    this.#tell(use, {
      kernel: READ_BACK,
      inputShapes: use.shapes ?? [],
      outputShapes: [],
      count: 1,
    });
  }

  /** Never inside a kernel, where the app's callback could run ops of its own. */
  #tell(use: LateUse, op: Op): void {
    for (const watcher of this.#watchers.values()) queueMicrotask(() => watcher.missed(use, op));
  }
}
