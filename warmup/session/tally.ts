import type { Recording } from './recording.js';

export interface ProgramCounts {
  /** The programs that the call needed, or replayed and waited for. */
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
  readonly #spare = new Set<string>();

  compiled(source: string): void {
    this.#compiled.add(source);
  }

  replayed(source: string): void {
    this.#replayed.add(source);
  }

  /** How many of these were replayed depends on the network, so one counts only if it was needed. */
  spare(source: string): void {
    this.#spare.add(source);
  }

  /** The driver refused a manifest's program, or one of ours. */
  refused(source: string): void {
    this.#refused.add(source);
  }

  get refusals(): number {
    return this.#refused.size;
  }

  wasCompiled(source: string): boolean {
    return this.#compiled.has(source);
  }

  wasRefused(source: string): boolean {
    return this.#refused.has(source);
  }

  count(used: Recording): ProgramCounts {
    const others = [...this.#replayed, ...this.#compiled].filter((text) => !this.#spare.has(text));
    const counted = [...new Set([...used.sources, ...others])];
    const total = counted.length;
    const compiled = counted.filter((source) => this.#compiled.has(source)).length;
    return { total, compiled, reused: total - compiled };
  }
}
