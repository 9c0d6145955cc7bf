import { hash } from '../cache/hash.js';

/** What our shaders' probes have shown on one driver, as the store keeps it. */
export interface Findings {
  /** The hashes of the texts that gave the right answer. */
  passed: string[];
  /** The family of one that did not. */
  failed?: string;
}

export class Verdicts {
  readonly #passed = new Set<string>();
  readonly #onMismatch: (family: string) => void;
  #failed?: string;
  /** Called when there is more to store. */
  onChange?: () => void;

  constructor(onMismatch: (family: string) => void) {
    this.#onMismatch = onMismatch;
  }

  get hasFailed(): boolean {
    return !!this.#failed;
  }

  get findings(): Findings {
    return { passed: [...this.#passed], failed: this.#failed };
  }

  hasPassed(source: string): boolean {
    return this.#passed.has(hash(source));
  }

  pass(source: string): void {
    this.#passed.add(hash(source));
    this.onChange?.();
  }

  fail(family: string): void {
    if (this.#failed) return;
    this.#failed = family;
    this.#onMismatch(family);
    this.onChange?.();
  }

  add({ passed, failed }: Findings): void {
    for (const name of passed) this.#passed.add(name);
    if (failed) this.fail(failed);
  }
}
