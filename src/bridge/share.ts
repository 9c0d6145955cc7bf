import { now, pause, sleep } from '../../warmup/util/scheduler.js';

/** However slow an inference is, its result waits no longer than this for the warm-up. */
const MAX_WAIT_MS = 1000;

/**
 * Shares the thread between the app and the warm-up. A fallback's read is ready at once, so a loop of
 * inferences would never let another task run. Here it waits, as on the GPU, and for a loop that
 * leaves no gaps it waits as long again as the fallback worked.
 */
export class Share {
  /** When the last wait ended. */
  #since = now();
  /** The time spent on kernels that the app had run before, less that spent on new ones. */
  #repeatedMs = 0;
  #waiting?: Promise<void>;

  get waiting(): Promise<void> | undefined {
    return this.#waiting;
  }

  /** New work earns credit, so that a first result is never held back. */
  worked(ms: number, isNew: boolean): void {
    this.#repeatedMs += isNew ? -ms : ms;
  }

  /** What an asynchronous read waits for. */
  turn(): Promise<void> {
    return (this.#waiting ??= this.#wait());
  }

  async #wait(): Promise<void> {
    const owed = Math.min(MAX_WAIT_MS, this.#since + 2 * this.#repeatedMs - now());
    this.#repeatedMs = 0;
    await (owed > 0 && !globalThis.document?.hidden ? sleep(owed) : pause());
    this.#since = now();
    this.#waiting = undefined;
  }
}
