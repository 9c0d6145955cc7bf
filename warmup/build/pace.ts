import { clockNow } from '../util/clock.js';

/** How long the app must have left the GPU alone to count as idle. */
export const IDLE_MS = 250;
/** Where a frame has to wait for a whole build, one that takes longer than this, and than a frame, waits for idle time. */
const MAX_HOLD_UP_MS = 100;

const USUAL_BUILD_MS = 40;

/** Says when there is time for a build that nothing is waiting for. */
export class Pace {
  /** Whether the app has drawn at all, and whether it has drawn an op again in another frame. */
  hasBegun = false;
  isLooping = false;
  #activeAt = -Infinity;
  /** From when the present frame counts, less the time that went into building. */
  #frameStart = 0;
  #frameMs = 0;
  /** The time that a looping app has to spare for building. Each frame earns as much as it took. */
  #creditMs = 0;
  #buildMs = USUAL_BUILD_MS;
  #holdUpMs = 0;

  /** 0 once the app is idle. */
  get msUntilIdle(): number {
    return Math.max(0, this.#activeAt + IDLE_MS - clockNow());
  }

  /** How many builds fit in the time of one frame. */
  get batch(): number {
    return Math.floor(this.#frameMs / this.#buildMs);
  }

  /** Whether the next frame may wait for one more build. A first result, which may take several reads, never does. */
  get hasCredit(): boolean {
    const isEnough = this.#creditMs > 0 && this.#creditMs >= Math.min(this.#buildMs, this.#frameMs);
    return this.isLooping && isEnough && this.#holdUpMs <= Math.max(MAX_HOLD_UP_MS, this.#frameMs);
  }

  /** Notes a draw or a read. */
  noteActivity(): void {
    this.#activeAt = clockNow();
  }

  /** For one who knows that no frame is coming. */
  assumeIdle(): void {
    this.#activeAt = -Infinity;
  }

  /** Notes a frame's first draw. The gap before it is part of a loop, unless the app was idle. */
  frameBegan(): void {
    this.hasBegun = true;
    if (!this.msUntilIdle) this.#frameStart = clockNow();
  }

  frameEnded(): void {
    this.noteActivity();
    // A first frame also uploads and allocates, so its time would buy far more than a later one can spare.
    const mostMs = this.isLooping ? Infinity : USUAL_BUILD_MS;
    const ms = (this.#frameMs = Math.min(mostMs, Math.max(0, this.#activeAt - this.#frameStart)));
    this.#frameStart = this.#activeAt;
    this.#creditMs = Math.min(this.#creditMs + ms, Math.max(this.#creditMs, ms));
  }

  /** Notes a build that a draw waited for. The app was not idle meanwhile, and its frame goes on only now. */
  waited(): void {
    this.#frameStart = this.#activeAt = clockNow();
  }

  /** Notes any other step of the builder's, which is no part of a frame's own time. */
  interrupted(ms: number): void {
    this.#frameStart = Math.min(clockNow(), this.#frameStart + ms);
  }

  /** Notes what `count` specialised programs took, and what that costs in credit. */
  built(count: number, ms: number, costMs: number, holdsUp: boolean): void {
    this.#creditMs -= costMs;
    // An app that a build has held up was not idle.
    if (costMs) this.#activeAt = Math.min(clockNow(), this.#activeAt + ms);
    if (!count) return;
    this.#buildMs = ms / count;
    this.#holdUpMs = (this.#holdUpMs + (holdsUp ? this.#buildMs : 0)) / 2;
  }
}
