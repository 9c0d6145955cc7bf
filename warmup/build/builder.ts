import { clockNow, delay } from '../util/clock.js';
import { nextTask } from '../util/scheduler.js';
import { URGENCIES, Wish, type Urgency, type Variant } from './wish.js';

/** An app that has left the GPU alone for this long is idle. A loop of four frames a second is not. */
const IDLE_MS = 250;

/** How programs get built with one graphics API. */
export interface Compiler {
  /** Whether the app's work is on its way to the GPU, or back. */
  readonly isBusy: boolean;
  /** Whether a variant is built, or cannot be. */
  isDone(variant: Variant): boolean;
  /**
   * Takes the first few variants a step on, and calls `onResults` as soon as any can be done. Gives the
   * time of the builds that it finished, not counting cache hits.
   */
  step(variants: Variant[], urgency: Urgency, onResults: () => void): Promise<number>;
}

export interface BuilderListener {
  /** Some programs may have been built. */
  advanced?(): void;
  /** The compiler threw. The wishes that it was working on have been withdrawn. */
  failed(cause: unknown): void;
}

/** The one list of programs that a backend wants, and the one loop that builds them. */
export class Builder {
  /** What draws are waiting for. */
  readonly needed = new Wish('needed');
  readonly #compiler: Compiler;
  readonly #listener: BuilderListener;
  #wishes = [this.needed];
  #isRunning = false;
  #isSleeping = false;
  #isClosed = false;
  /** When the app last drew or read. */
  #activeAt = -Infinity;
  /** Whether the script that is running has drawn. */
  #isDrawing = false;
  /** Whether a looping app can be held up for one more build. */
  #hasTurn = false;
  /** After a build, a looping app runs undisturbed for as long as the build took. */
  #restsUntil = -Infinity;

  constructor(compiler: Compiler, listener: BuilderListener) {
    this.#compiler = compiler;
    this.#listener = listener;
  }

  get isIdle(): boolean {
    return !this.#isDrawing && clockNow() >= this.#activeAt + IDLE_MS && !this.#compiler.isBusy;
  }

  /** Notes a draw. The clock is read once for all the draws of a script, when that ends. */
  noteDraw(): void {
    if (this.#isDrawing) return;
    this.#isDrawing = true;
    void Promise.resolve().then(() => {
      this.#isDrawing = false;
      this.#activeAt = clockNow();
    });
  }

  /** Treats the app as idle at once. For callers that know that it is waiting, and will not draw. */
  assumeIdle(): void {
    this.#activeAt = -Infinity;
    this.#wake();
  }

  /** Lets earned programs be built until the first that is no cache hit, unless the last build is too recent. */
  frameEnded(): void {
    this.#activeAt = clockNow();
    this.#hasTurn = this.#activeAt >= this.#restsUntil;
    if (this.#hasTurn) this.#wake();
  }

  /** Whether a draw is waiting for this variant. With no state, for any variant of its text. */
  isNeeded(source: string, state?: string): boolean {
    return this.needed.variants.some(
      (it) => it.source === source && (!state || it.state === state),
    );
  }

  need(variant: Variant): void {
    if (!this.isNeeded(variant.source, variant.state)) this.needed.variants.push(variant);
    this.#wake();
  }

  wish(urgency: Urgency, variants: Variant[], isWanted?: () => boolean): Wish {
    const wish = new Wish(urgency, this.#isClosed ? [] : variants, isWanted);
    this.#wishes.push(wish);
    this.#wake();
    return wish;
  }

  close(): void {
    this.#isClosed = true;
    for (const wish of this.#wishes) wish.withdraw();
  }

  get #hasWork(): boolean {
    return this.#wishes.some(({ variants }) => variants.length);
  }

  #wake(): void {
    this.#wishes = this.#wishes.filter((wish) => wish.variants.length || wish === this.needed);
    if (!this.#isRunning && this.#hasWork) void this.#run();
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    // What the caller adds in this task can be linked side by side, and it may be about to draw.
    await nextTask();
    for (let wishes; (wishes = this.#mostUrgent()).length;) {
      try {
        await this.#step(wishes);
      } catch (cause) {
        for (const wish of wishes) wish.withdraw();
        this.#listener.failed(cause);
      }
    }
    this.#isRunning = false;
    if (this.#isSleeping || !this.#hasWork) return;
    this.#isSleeping = true;
    const msUntilIdle = this.#activeAt + IDLE_MS - clockNow();
    // If that time has passed, the GPU is still busy with the app's work, and we look again later.
    await delay(msUntilIdle > 0 ? msUntilIdle : IDLE_MS);
    this.#isSleeping = false;
    this.#wake();
  }

  /** The wishes of the highest urgency for which there is time now. */
  #mostUrgent(): Wish[] {
    for (const wish of this.#wishes) if (!wish.isWanted()) wish.withdraw();
    const { isIdle } = this;
    const hasTime = { needed: true, expected: isIdle, earned: isIdle || this.#hasTurn };
    const open = this.#wishes.filter((wish) => wish.variants.length && hasTime[wish.urgency]);
    const urgency = URGENCIES.find((each) => open.some((wish) => wish.urgency === each));
    return open.filter((wish) => wish.urgency === urgency);
  }

  async #step(wishes: Wish[]): Promise<void> {
    const dropDone = (): void => {
      for (const wish of wishes) wish.keep((variant) => !this.#compiler.isDone(variant));
    };
    dropDone();
    const variants = wishes.flatMap((wish) => wish.variants);
    if (!variants.length) return this.#listener.advanced?.();
    const isHoldingDraws = this.needed.variants.length > 0;
    const ms = await this.#compiler.step(variants, wishes[0].urgency, () => {
      dropDone();
      this.#listener.advanced?.();
    });
    // An app whose draws were waiting for this build was not idle.
    if (isHoldingDraws) this.#activeAt = clockNow();
    // Cache hits do not use up the turn.
    if (!ms) return;
    this.#hasTurn = false;
    this.#restsUntil = clockNow() + ms;
  }
}
