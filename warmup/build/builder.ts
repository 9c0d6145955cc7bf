import { delay } from '../util/clock.js';
import { nextTask } from '../util/scheduler.js';
import { IDLE_MS, Pace } from './pace.js';
import { URGENCIES, Wish, type Urgency, type Variant } from './wish.js';

/** A looping app gives programs that it is not using a smaller share of its time. */
const UNUSED_COST = 4;

/** What one step of a compiler got done. */
export interface Step {
  built: number;
  /** For how long the app's work could not run. */
  ms: number;
  /** Whether that took in the links, or the page's own thread had to wait. */
  holdsUp?: boolean;
}

/** How programs get built with one graphics API. */
export interface Compiler {
  /** Whether the app's work is on its way to the GPU, or back. */
  readonly isBusy: boolean;
  /** Whether a variant is built, or cannot be. */
  isDone(variant: Variant): boolean;
  seemsCached?(variant: Variant): boolean;
  /**
   * Takes the first few variants a step on, and calls `onResults` as soon as any can be done. `batch` is
   * how many will be wanted in a row.
   */
  step(variants: Variant[], urgency: Urgency, onResults: () => void, batch: number): Promise<Step>;
}

/** The one list of programs that a backend wants, and the one loop that builds them. */
export class Builder {
  readonly pace = new Pace();
  readonly #compiler: Compiler;
  readonly #onAdvance: () => void;
  /** What draws are waiting for. */
  readonly needed = new Wish('needed');
  #wishes = [this.needed];
  #isRunning = false;
  #isSleeping = false;
  #isClosed = false;

  constructor(compiler: Compiler, onAdvance = (): void => {}) {
    this.#compiler = compiler;
    this.#onAdvance = onAdvance;
  }

  /** Whether a draw is waiting for this variant. With no state, for any of its text. */
  isNeeded(source: string, state?: string): boolean {
    return this.needed.variants.some(
      (it) => it.source === source && (!state || it.state === state),
    );
  }

  need(variant: Variant): void {
    if (!this.isNeeded(variant.source, variant.state)) this.needed.variants.push(variant);
    this.wake();
  }

  wish(urgency: Urgency, variants: Variant[]): Wish {
    const wish = new Wish(urgency, this.#isClosed ? [] : variants);
    this.#wishes.push(wish);
    this.wake();
    return wish;
  }

  /** Has the loop look at the list again. */
  wake(): void {
    this.#wishes = this.#wishes.filter((wish) => wish.variants.length || wish === this.needed);
    if (!this.#isRunning && this.#wishes.some(({ variants }) => variants.length)) void this.#run();
  }

  close(): void {
    this.#isClosed = true;
    for (const wish of this.#wishes) wish.withdraw();
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    // What the caller adds in this task can be linked side by side, and it may be about to draw.
    await (this.pace.hasCredit || nextTask());
    for (let next; (next = this.#next());) {
      const [urgency, variants] = next;
      const wasIdle = this.#isIdle;
      const onResults = (): void => {
        this.#dropDone(urgency);
        this.#onAdvance();
      };
      const { built, ms, holdsUp } = await this.#compiler.step(
        variants,
        urgency,
        onResults,
        wasIdle ? 0 : this.pace.batch,
      );
      const cost = wasIdle ? 0 : variants[0].recentWork ? ms : UNUSED_COST * ms;
      if (urgency === 'needed') this.pace.waited();
      else this.pace.interrupted(ms);
      if (urgency === 'specialised') this.pace.built(built, ms, cost, !!holdsUp);
    }
    this.#isRunning = false;
    if (this.#isSleeping) return;
    this.#isSleeping = true;
    if (this.#wishes.some(({ variants }) => variants.length)) {
      await delay(this.pace.msUntilIdle || IDLE_MS);
    }
    this.#isSleeping = false;
    this.wake();
  }

  get #isIdle(): boolean {
    return !this.pace.msUntilIdle && !this.#compiler.isBusy;
  }

  /** The most urgent programs for which there is time now. */
  #next(): [Urgency, Variant[]] | undefined {
    const { pace } = this;
    const isIdle = this.#isIdle;
    const hasTimeFor: Record<Urgency, (variant: Variant) => boolean | undefined> = {
      needed: () => true,
      awaited: () => true,
      cached: (variant) => !pace.hasBegun && this.#compiler.seemsCached?.(variant),
      expected: () => isIdle,
      common: () => isIdle,
      specialised: ({ isFleeting }) => isIdle || (pace.hasCredit && !isFleeting),
    };
    for (const urgency of URGENCIES) {
      const wishes = this.#wishes.filter((wish) => wish.urgency === urgency);
      const variants = wishes
        .flatMap((wish) => wish.variants.filter(hasTimeFor[urgency]))
        .filter((variant) => !this.#compiler.isDone(variant))
        .sort((a, b) => (b.recentWork ?? 0) - (a.recentWork ?? 0));
      if (variants.length) return [urgency, variants];
      // These two are for before the first frame, and will never have their turn.
      if (urgency === 'cached' || urgency === 'common') wishes.forEach((wish) => wish.withdraw());
      else this.#dropDone(urgency, hasTimeFor[urgency]);
    }
  }

  /** Asking about a specialised program writes its text, so only those `among` are asked about. */
  #dropDone(urgency: Urgency, among: (variant: Variant) => unknown = () => true): void {
    for (const wish of this.#wishes) {
      if (wish.urgency === urgency) wish.keep((it) => !among(it) || !this.#compiler.isDone(it));
    }
  }
}
