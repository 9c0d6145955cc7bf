import type { Device } from '../device.js';
import { interceptKernels, interceptReads } from '../tfjs/intercept.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import { isOnlyOnGpu } from '../tfjs/devices.js';
import { undoAll, type Undo } from '../util/hook.js';
import { now, watchFreezes } from '../util/scheduler.js';

/**
 * Measures, for `stats`, the time to the app's first result and its longest freeze on one backend.
 */
export class Meter {
  firstResultMs: number | null = null;
  readonly #owner: { readonly device: Device };
  #firstOpAt?: number;
  /**
   * Whether a read from the GPU has finished. A read of CPU values may be only a step within a
   * model, so it counts as the first result only until a download ends.
   */
  #hasDownloaded = false;
  #downloads = 0;
  #longestFreezeMs = 0;
  #stopWatching?: () => number;
  /** When the timer that watches for freezes last ran. */
  #beatAt = 0;

  constructor(owner: { readonly device: Device }) {
    this.#owner = owner;
  }

  /** The longest freeze so far, including the task that is running now. */
  get longestFreezeMs(): number {
    const isTimed = this.#stopWatching && !globalThis.document?.hidden;
    return Math.max(this.#longestFreezeMs, isTimed ? now() - this.#beatAt : 0);
  }

  watch(backend: PinnedBackend): Undo {
    const { engine, instance } = backend;
    /** Gives what to call at the end of a read, if that may be the first result. */
    const timing = (dataId: object): Undo | undefined => {
      if (this.#hasDownloaded || this.#firstOpAt === undefined || !backend.isTheApps) return;
      const isDownload = isOnlyOnGpu(instance, dataId);
      this.#downloads++;
      this.#watchFreezes();
      return () => {
        this.#downloads--;
        if (this.#hasDownloaded || (!isDownload && this.firstResultMs !== null)) return;
        this.firstResultMs = now() - this.#firstOpAt!;
        this.#hasDownloaded = isDownload;
      };
    };
    const hooks = [
      () => this.#stop(),
      interceptKernels(engine, 'meter', (_, run) => {
        if (backend.isTheApps) this.#firstOpAt ??= now();
        if (backend.isActive) this.#watchFreezes();
        return run();
      }),
      interceptReads(engine, 'meter', {
        read(original, dataId) {
          const end = timing(dataId);
          const reading = original(dataId);
          if (end) reading.then(end, end);
          return reading;
        },
        readSync(original, dataId) {
          const end = timing(dataId);
          try {
            return original(dataId);
          } finally {
            end?.();
          }
        },
      }),
    ];
    return () => undoAll(hooks);
  }

  /**
   * Watches for freezes until no timed read or build is pending. In a steady loop the watch stops
   * at its first tick, and so costs one timer for each frame.
   */
  #watchFreezes(): void {
    if (this.#stopWatching) return;
    this.#beatAt = now();
    this.#stopWatching = watchFreezes((longest) => {
      this.#beatAt = now();
      this.#longestFreezeMs = Math.max(this.#longestFreezeMs, longest);
      if (!this.#downloads && !this.#owner.device.backlog) this.#stop();
    });
  }

  #stop(): void {
    this.#stopWatching?.();
    this.#stopWatching = undefined;
  }
}
