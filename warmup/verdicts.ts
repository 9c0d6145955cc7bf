import type { Prices } from './build/tiering.js';
import { hash } from './util/hash.js';
import type { TextureFormat } from './manifest.js';
import { Lru } from './util/lru.js';

/** Drivers are updated under the same name, so no verdict holds for ever. */
const LIFE_MS = { passed: 30 * 86_400_000, failed: 7 * 86_400_000 };
const MAX_VERDICTS = 1024;

/** What the check of one text showed, with one format of output. */
export interface Verdict {
  name: string;
  at: number;
  /** The family of a program that gave a wrong answer. */
  failed?: string;
  /** A specialised program that fails condemns no other. */
  isSpecialised?: boolean;
  /** Set if the check gave no answer, because the context was lost during it. */
  lostContext?: boolean;
}

export const verdictName = (source: string, format: TextureFormat): string =>
  `${format} ${hash(source)}`;

/** What is known of our shaders on one driver. */
export class Verdicts implements Prices {
  missMs?: number;
  readonly #all = new Lru<Verdict>(MAX_VERDICTS);
  /** For half floats and for float32, whether a general program has failed. */
  readonly #failedWith = new Set<boolean>();
  onMismatch: (verdict: Verdict) => void = () => {};
  usesHalfFloats = (): boolean => false;
  /** Called when there is more to store. */
  onChange?: () => void;

  /** Whether a general program has failed at the precision that is in use. */
  get hasFailed(): boolean {
    return this.#failedWith.size > 0 && this.#failedWith.has(this.usesHalfFloats());
  }

  get all(): Verdict[] {
    return this.#all.values();
  }

  of(name: string): Verdict | undefined {
    return this.#all.get(name);
  }

  note(name: string, failure: Omit<Verdict, 'name' | 'at'>): void {
    const verdict = { name, at: Date.now(), ...failure };
    this.#add(verdict);
    if (verdict.isSpecialised && !verdict.lostContext) this.onMismatch(verdict);
    this.onChange?.();
  }

  /** Takes in stored verdicts, except those that have expired or are known better. */
  recall(stored: Verdict[]): void {
    const own = this.all;
    for (const verdict of stored) {
      const life = LIFE_MS[verdict.failed ? 'failed' : 'passed'];
      const isValid = Math.abs(Date.now() - verdict.at) < life;
      if (isValid && !this.#all.peek(verdict.name)) this.#add(verdict);
    }
    for (const { name } of own) this.#all.get(name);
  }

  #add(verdict: Verdict): void {
    const { hasFailed } = this;
    this.#all.set(verdict.name, verdict);
    if (verdict.failed && !verdict.isSpecialised) {
      this.#failedWith.add(verdict.name.includes('16F '));
    }
    if (this.hasFailed && !hasFailed) this.onMismatch(verdict);
  }
}
