import { disposeUnkept, type Tensor } from './tfjs/engine.js';

/** Work that never gets to its end is let through after this many breaks, even if it blocks. */
export const MAX_BREAKS = 200;

/** One try at work that may be broken off where it would block, and then be run again. */
export class Attempt {
  readonly tensors: Tensor[] = [];
  /** Thrown through the work to break it off. */
  readonly interruption = new Error('tfjs-warmup broke this call off, and will run it again.');
  /** Set by a break: what must settle before the next try. */
  wait?: Promise<unknown>;
  onBreak?: () => void;
  /** Whether nobody will look at what its draws give. A read of GPU data clears this. */
  sketching = false;

  /**
   * @param breakable is false for the last try.
   * @param anyDownload also breaks at a read that waits for the GPU but for no compiling.
   */
  constructor(
    readonly breakable: boolean,
    readonly anyDownload = false,
  ) {}

  breakOff(wait: Promise<unknown>): never {
    // A read that fails will fail again on the next try, in the open.
    this.wait = Promise.allSettled([this.wait, wait]);
    this.onBreak?.();
    throw this.interruption;
  }

  /** Undoes a broken try. */
  discard(): void {
    disposeUnkept(this.tensors);
  }
}
