import type { Device } from '../device.js';
import type { Undo } from '../util/hook.js';
import { now, SLICE_MS, Yielder } from '../util/scheduler.js';
import type { Lifetime } from './lifetime.js';

/** Decides when a call may feed more work, so that neither the page nor the GPU falls behind. */
export class Pacer {
  readonly #lifetime: Lifetime;
  readonly #eager: boolean;
  readonly #listeners = new Set<() => void>();
  readonly #waiters: (() => void)[] = [];
  readonly #yielder = new Yielder();
  #sliceStart = now();
  /**
   * Is called before each piece of work, which then waits for any promise returned. The bridge uses
   * this to hold a warm-up back.
   */
  gate?: () => Promise<unknown> | undefined;

  constructor(lifetime: Lifetime, eager: boolean) {
    this.#lifetime = lifetime;
    this.#eager = eager;
  }

  /** Waits until the device's backlog is short, and the page has had its turn. */
  async next(device?: Device): Promise<void> {
    const lifetime = this.#lifetime;
    lifetime.check();
    if (this.gate) await lifetime.race(this.gate());
    const isCrowded = (): boolean => !!device && device.backlog >= device.window;
    if (!isCrowded() && now() - this.#sliceStart < SLICE_MS) return;
    this.#listeners.forEach((listener) => listener());
    while (isCrowded()) await lifetime.race(new Promise<void>((wake) => this.#waiters.push(wake)));
    await lifetime.race(this.#yielder.giveWay(this.#eager));
    lifetime.check();
    this.#sliceStart = now();
  }

  /** Says that a device's backlog has become shorter. */
  advanced(): void {
    this.#listeners.forEach((listener) => listener());
    for (const wake of this.#waiters.splice(0)) wake();
  }

  /** Calls `listener` at the end of each slice, and whenever a backlog has become shorter. */
  onAdvance(listener: () => void): Undo {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}
