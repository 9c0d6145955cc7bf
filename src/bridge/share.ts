import { now, pause, sleep } from '../../warmup/util/scheduler.js';

/**
 * The longest that a result is held back for the warm-up, however slow the inference was. It is a
 * bound chosen so that the app never seems to hang.
 */
const MAX_WAIT_MS = 1000;

/**
 * Shares the thread between the app and the warm-up. A fallback's result is ready at once, so a
 * loop of inferences would never let another task run. This class makes each asynchronous read
 * yield, as a read from the GPU does. If the app leaves no gaps, the read waits as long as the
 * fallback worked, which gives the warm-up half of the time.
 */
export class Share {
  /** When the last wait ended. */
  #since = now();
  /** The time spent on kernels that the app had run before, minus the time spent on new kernels. */
  #repeatedMs = 0;
  #waiting?: Promise<void>;

  get waiting(): Promise<void> | undefined {
    return this.#waiting;
  }

  /**
   * Counts a kernel's time. A new kernel shortens the next wait, so that a first result is not held
   * back.
   */
  worked(ms: number, isNew: boolean): void {
    this.#repeatedMs += isNew ? -ms : ms;
  }

  /** Returns the wait that an asynchronous read must sit out. Reads that overlap share one wait. */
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
