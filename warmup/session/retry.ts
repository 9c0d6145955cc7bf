// Keeps a synchronous read from blocking the page: throws out of the code that reads, waits for the
// GPU, and then runs that code again.

import type { Device } from '../device.js';
import { disposeUnkept, type Backend, type Tensor } from '../tfjs/engine.js';
import { interceptReads } from '../tfjs/intercept.js';
import type { Undo } from '../util/hook.js';
import { awaitedLater } from '../util/values.js';
import type { Lifetime } from './lifetime.js';

/**
 * How often work is interrupted before it is left to block. Each read may cost one try, so the
 * bound leaves room for many reads, and still ends the retries of work that never gets further.
 */
const MAX_INTERRUPTIONS = 200;

/** Thrown through work that would block. */
export class Interruption extends Error {
  /** The name is documented, so that apps can filter this error out of their error trackers. */
  override readonly name = 'WarmupInterruption';

  constructor() {
    super('tfjs-warmup interrupted this call, and will run it again.');
  }
}

/** One try at work that may be interrupted where it would block. */
export class Attempt {
  /** How many tries came before. */
  readonly index: number;
  readonly #tensors: Tensor[] = [];
  #resumesAfter?: Promise<unknown>;
  #onInterruption?: (interruption: Interruption) => void;

  constructor(index: number) {
    this.index = index;
  }

  /** What must settle before the next try. It is set only if this try was interrupted. */
  get resumesAfter(): Promise<unknown> | undefined {
    return this.#resumesAfter;
  }

  /** Notes a tensor that the work made, so that `discard` can dispose it after an interruption. */
  own(tensor: Tensor): void {
    this.#tensors.push(tensor);
  }

  /**
   * Sets a listener for the interruption, since asynchronous work may swallow the exception and
   * never settle.
   */
  onInterruption(listener: (interruption: Interruption) => void): void {
    this.#onInterruption = listener;
  }

  interrupt(wait: Promise<unknown>): never {
    // A failed read is ignored here, since it will fail again on the next try, where the caller
    // sees the error.
    this.#resumesAfter = Promise.allSettled([this.#resumesAfter, wait]);
    const interruption = new Interruption();
    this.#onInterruption?.(interruption);
    throw interruption;
  }

  discard(): void {
    disposeUnkept(this.#tensors);
  }
}

/**
 * Tries work until a try is not interrupted, and gives or throws what that try did.
 * `afterInterruption` may wait for the work to unwind before its tensors are disposed.
 */
export async function retry<T>(
  lifetime: Lifetime,
  tryOnce: (attempt: Attempt) => Promise<T>,
  afterInterruption?: () => Promise<unknown>,
): Promise<T> {
  for (let index = 0; ; index++) {
    const attempt = new Attempt(index);
    const outcome = tryOnce(attempt);
    await lifetime.race(outcome.catch(() => {}));
    if (!attempt.resumesAfter) return outcome;
    await afterInterruption?.();
    attempt.discard();
    await lifetime.race(attempt.resumesAfter);
  }
}

/** Whether a synchronous read is interrupted only while programs compile, or at any download. */
type When = 'compiling' | 'downloading';

/** Knows whether the code that is running belongs to an attempt, and interrupts it if so. */
export class Interrupter {
  /** Whether the app has said that its function can run again. */
  isRepeating = false;
  #running?: { attempt: Attempt; when: When };

  /** The attempt whose code is running. */
  get attempt(): Attempt | undefined {
    return this.#running?.attempt;
  }

  get canInterrupt(): boolean {
    return !!this.attempt && this.attempt.index < MAX_INTERRUPTIONS;
  }

  /** Treats all running code as part of `attempt`, until the returned function is called. */
  allow(attempt: Attempt, when: When): Undo {
    const running = (this.#running = { attempt, when });
    return () => {
      if (this.#running === running) this.#running = undefined;
    };
  }

  interruptIfCompiling(device: Device): void {
    if (this.canInterrupt && device.backlog) this.attempt!.interrupt(device.drained());
  }

  /**
   * Hooks `readSync` to interrupt a read that would block. TF.js has allocated nothing at the start
   * of `readSync`, so throwing there leaks nothing.
   */
  watchReads(backend: Backend, device: Device): Undo {
    return interceptReads(backend, 'interrupt', {
      readSync: (original, dataId) => {
        if (this.canInterrupt && device.mustDownload(dataId)) {
          const { attempt, when } = this.#running!;
          // Starting the same read asynchronously shows whether it too needs a new program.
          const read = awaitedLater(backend.read(dataId));
          if (device.backlog || when === 'downloading') attempt.interrupt(read);
        }
        return original(dataId);
      },
    });
  }
}
