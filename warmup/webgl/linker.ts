import type { Variant } from './draw.js';
import type { Pool } from './pool.js';
import type { Program } from './program.js';

/** Links programs ahead of their draws, side by side where the driver can. */
export class Linker {
  readonly #pool: Pool;
  readonly #linking = new Set<Program>();

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  /** Whether a draw could run without waiting for a link. */
  isLinked(variant: Variant): boolean {
    return !!this.#pool.find(variant.source)?.isSettled;
  }

  /** Gives whether any of the links was new. */
  start(variants: Variant[]): boolean {
    const before = this.#linking.size;
    for (const variant of variants) {
      const program = this.#pool.startLink(variant.source);
      if (!program.isSettled) this.#linking.add(program);
    }
    return this.#linking.size > before;
  }

  /**
   * Asks about the links that the driver has finished, or with `all` about every one. Such a query
   * waits for every earlier command, so it belongs behind a fence.
   */
  collect(all: boolean): void {
    for (const program of this.#linking) {
      if (!all && !program.isSettled && !program.mayFinishLink()) continue;
      program.finishLink();
      this.#linking.delete(program);
    }
  }

  forget(): void {
    this.#linking.clear();
  }
}
