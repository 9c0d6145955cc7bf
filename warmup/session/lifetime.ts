import { WarmupError } from '../error.js';
import { undoAll, type Undo } from '../util/hook.js';

/**
 * The longest delay that `setTimeout` supports. A longer delay overflows 32 bits and may fire at
 * once.
 */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface LifetimeOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** The ways in which a call can end, and what must be undone when it does. */
export class Lifetime {
  readonly #racers = new Set<(error: WarmupError) => void>();
  readonly #cleanUps: Undo[] = [];
  #error?: WarmupError;
  #isOver = false;

  /** `restored` is aborted by `restore`. */
  constructor({ signal, timeoutMs = Infinity }: LifetimeOptions, restored?: AbortSignal) {
    this.#endsOn(signal, 'The call was aborted.');
    this.#endsOn(restored, 'restore() ended the call.');
    if (timeoutMs > LONGEST_TIMER_MS) return;
    const message = `The call took longer than timeoutMs (${timeoutMs}). Raise it, or warm less.`;
    const timer = setTimeout(() => this.fail(new WarmupError('TIMEOUT', message)), timeoutMs);
    this.atEnd(() => clearTimeout(timer));
  }

  /** Throws if the call has been aborted, has timed out or has failed. */
  check(): void {
    if (this.#error) throw this.#error;
  }

  /** Waits for `promise`, or for the call to fail. */
  race<T>(promise: T | PromiseLike<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#error) reject(this.#error);
      this.#racers.add(reject);
      void Promise.resolve(promise)
        .then(resolve, reject)
        .then(() => this.#racers.delete(reject));
    });
  }

  /**
   * Fails the call, and rejects every pending `race`. Only the first error is kept and reported.
   */
  fail(error: WarmupError): void {
    this.#error ??= error;
    for (const reject of this.#racers) reject(this.#error);
    this.#racers.clear();
  }

  atEnd(...steps: Undo[]): void {
    this.#cleanUps.push(...steps);
    if (this.#isOver) undoAll(this.#cleanUps);
  }

  /** Stops whatever is still waiting, and cleans up. */
  end(): void {
    this.#isOver = true;
    this.fail(new WarmupError('ABORTED', 'The call is over.'));
    undoAll(this.#cleanUps);
  }

  #endsOn(signal: AbortSignal | undefined, message: string): void {
    const abort = (): void => this.fail(new WarmupError('ABORTED', message, signal!.reason));
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    this.atEnd(() => signal?.removeEventListener('abort', abort));
  }
}
