import type { Device } from '../device.js';
import { disposeUnkept, type Backend, type Tensor } from '../tfjs/engine.js';
import { interceptReads } from '../tfjs/intercept.js';
import type { Undo } from '../util/hook.js';
import { awaitedLater } from '../util/values.js';
import type { Lifetime } from './lifetime.js';

/** Work that never gets to its end is let through after this many tries, even if it blocks. */
const MAX_INTERRUPTIONS = 200;

/** Thrown through work that would block. */
export class Interruption extends Error {
  /** The manual names this, for error trackers to filter by. */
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

  /** Set by an interruption: what must settle before the next try. */
  get resumesAfter(): Promise<unknown> | undefined {
    return this.#resumesAfter;
  }

  /** Takes a tensor that the work made, to dispose it should the work be interrupted. */
  own(tensor: Tensor): void {
    this.#tensors.push(tensor);
  }

  /** For asynchronous work, which may swallow the exception and never settle. */
  onInterruption(listener: (interruption: Interruption) => void): void {
    this.#onInterruption = listener;
  }

  interrupt(wait: Promise<unknown>): never {
    // A read that fails will fail again on the next try, in the open.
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

  /** Takes all code for the attempt's until the result is called. */
  allow(attempt: Attempt, when: When): Undo {
    const running = (this.#running = { attempt, when });
    return () => {
      if (this.#running === running) this.#running = undefined;
    };
  }

  interruptIfCompiling(device: Device): void {
    if (this.canInterrupt && device.backlog) this.attempt!.interrupt(device.drained());
  }

  /** At its entry `readSync` has made nothing yet, so an interruption there leaks nothing. */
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
