import { READ_BACK, type Op } from '../manifest.js';
import type { LateUse } from '../device.js';
import { opOf, type Engine } from '../tfjs/engine.js';
import { interceptKernels } from '../tfjs/intercept.js';
import type { Undo } from '../util/hook.js';
import { Lru } from '../util/lru.js';

/**
 * How many targets' watchers are kept, the most recent first. The bound has room to spare for an
 * app's models, and keeps endless warm-ups from leaking watchers.
 */
const MAX_WATCHERS = 32;

/**
 * A listener for misses. It outlives its call, so it must hold neither the session nor the model.
 */
export type MissWatcher = (use: LateUse, op: Op) => void;

/** Tells watchers what one backend compiles outside any warm-up, and for which op. */
export class Misses {
  count = 0;
  readonly #watchers = new Lru<MissWatcher>(MAX_WATCHERS);
  /** The watcher that `install` set, which is never evicted by later calls. */
  standing?: MissWatcher;
  /** Stores misses in the record of the latest call, since an op does not name its model. */
  learner?: MissWatcher;
  /** The running kernel's misses, which wait for its output shapes. */
  #inKernel?: LateUse[];

  /** A watcher replaces an earlier one of the same name. */
  add(name: string, watcher: MissWatcher): void {
    this.#watchers.set(name, watcher);
  }

  note(use: LateUse): void {
    this.count += +use.linked;
    if (this.#inKernel) return void this.#inKernel.push(use);
    this.#tell(use, {
      kernel: READ_BACK,
      inputShapes: use.shapes ?? [],
      outputShapes: [],
      count: 1,
    });
  }

  watch(engine: Engine): Undo {
    return interceptKernels(engine, 'misses', (call, run) => {
      if (this.#inKernel) return run();
      const uses: LateUse[] = (this.#inKernel = []);
      try {
        const outputs = run();
        for (const use of uses) this.#tell(use, opOf(call, outputs));
        return outputs;
      } finally {
        this.#inKernel = undefined;
      }
    });
  }

  /**
   * Tells the watchers in a microtask, since the app's callback may run ops, and must not do so
   * inside a kernel.
   */
  #tell(use: LateUse, op: Op): void {
    for (const watcher of [this.standing, this.learner, ...this.#watchers.values()]) {
      if (watcher) queueMicrotask(() => watcher(use, op));
    }
  }
}
