import type { Undo } from './hook.js';

/** Those who want to hear of something. Each can only take itself off. */
export class Listeners<L> {
  readonly #all = new Set<L>();

  get size(): number {
    return this.#all.size;
  }

  add(listener: L): Undo {
    this.#all.add(listener);
    return () => void this.#all.delete(listener);
  }

  tell(message: (listener: L) => void): void {
    this.#all.forEach(message);
  }

  find(test: (listener: L) => unknown): L | undefined {
    return [...this.#all].find(test);
  }
}
