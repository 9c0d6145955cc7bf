import type { Journal } from './journal.js';

export interface ProgramCounts {
  /** The programs that the call needed or replayed. */
  total: number;
  /** Those that it compiled. */
  compiled: number;
  /** Those that were there already. */
  reused: number;
}

/** What became of the programs that a call met, each known by its text. */
export class Tally {
  readonly #compiled = new Set<string>();
  readonly #replayed = new Set<string>();
  readonly #refused = new Set<string>();

  compiled(source: string): void {
    this.#compiled.add(source);
  }

  replayed(source: string): void {
    this.#replayed.add(source);
  }

  /** The driver refused a manifest's program, or one of ours. */
  refused(source: string): void {
    this.#refused.add(source);
  }

  get refusals(): number {
    return this.#refused.size;
  }

  wasRefused(source: string): boolean {
    return this.#refused.has(source);
  }

  count(used: Journal): ProgramCounts {
    const total = new Set([...used.sources, ...this.#replayed, ...this.#compiled]).size;
    const compiled = this.#compiled.size;
    return { total, compiled, reused: total - compiled };
  }
}
