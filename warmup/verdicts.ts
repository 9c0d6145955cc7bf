import type { Prices } from './build/tiering.js';
import { hash } from './util/hash.js';
import type { TextureFormat } from './manifest.js';
import { Lru } from './util/lru.js';

/**
 * How long a stored verdict is trusted, since a driver can be updated under the same name. A pass
 * lasts a month, so checks are rare. A failure lasts a week, so a fixed driver soon gets our
 * shaders again.
 */
const LIFE_MS = { passed: 30 * 86_400_000, failed: 7 * 86_400_000 };
/**
 * Bounds the stored record, with room to spare for the general programs and 256 specialised
 * programs.
 */
const MAX_VERDICTS = 1024;

/** What the check of one text showed, with one format of output. */
export interface Verdict {
  name: string;
  /** When the check ran, as `Date.now()` gave it. */
  at: number;
  /** The family of a program that gave a wrong answer. */
  failed?: string;
  /**
   * Set if a specialised program failed. Unlike a general program's failure, that disables no other
   * program.
   */
  isSpecialised?: boolean;
  /** Set if the check gave no answer, because the context was lost during it. */
  lostContext?: boolean;
}

export const verdictName = (source: string, format: TextureFormat): string =>
  `${format} ${hash(source)}`;

/** The verdicts on our shaders for one driver, and the time that a cache miss takes there. */
export class Verdicts implements Prices {
  missMs?: number;
  readonly #all = new Lru<Verdict>(MAX_VERDICTS);
  /**
   * The precisions at which a general program has failed: `true` for half floats, and `false` for
   * float32.
   */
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

  /**
   * Adds stored verdicts, except where one has expired or a verdict of the same name is held
   * already.
   */
  recall(stored: Verdict[]): void {
    const own = this.all;
    for (const verdict of stored) {
      const life = LIFE_MS[verdict.failed ? 'failed' : 'passed'];
      const isValid = Math.abs(Date.now() - verdict.at) < life;
      if (isValid && !this.#all.peek(verdict.name)) this.#add(verdict);
    }
    // The verdicts that were held already become the most recently used, so that they are evicted
    // last.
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
