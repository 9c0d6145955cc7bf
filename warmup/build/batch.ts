/** How long one batch may keep the driver busy: two frames of the page, whose own drawing waits behind it. */
export const BATCH_MS = 32;
/** Any expected cache hit may be a miss, so this bounds what a batch can cost when the cache fails. */
const MAX_BATCH = 8;

/** Learns how many pieces of one kind of work the driver gets through in the time of a batch. */
export class BatchSize {
  /** It starts at one, grows fourfold at most after a quick batch, and falls at once after a slow one. */
  size = 1;

  measured(count: number, ms: number): void {
    const fitting = Math.floor((count * BATCH_MS) / ms);
    this.size = Math.max(1, Math.min(fitting, Math.max(this.size, 4 * count), MAX_BATCH));
  }
}

/** How many programs may compile side by side on a guess. Half the cores are left to the app and its download. */
export const spareCores = (): number =>
  Math.ceil((globalThis.navigator?.hardwareConcurrency ?? 2) / 2);
