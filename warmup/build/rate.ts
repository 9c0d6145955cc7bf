/** How long the driver may be kept busy by one batch. The page's own drawing waits behind it. */
const BATCH_MS = 32;
const MAX_BATCH = 16;
/** Enough for a model's script to run while the driver builds, and not before and after. */
const MIN_WINDOW = 7;
/** The share of the estimate that a faster measurement replaces. A slower one, or one of the cache, replaces it all. */
const RECOVERY = 0.5;

/** A build that takes less has come from a cache, or is as good as that. */
const QUICK_MS = 20;

/** Learns what a variant costs this driver to build, and so how many can go behind one fence. */
export class BuildRate {
  /** Until it is measured, one variant may take a whole batch. */
  #msEach = BATCH_MS;
  /** One slow measurement may be of an upload that came before it. */
  #slowInARow = Infinity;

  get isQuick(): boolean {
    return this.#slowInARow < 2;
  }

  get batch(): number {
    return Math.min(MAX_BATCH, Math.max(1, Math.floor(BATCH_MS / this.#msEach)));
  }

  /** How far a warm-up runs ahead of the GPU. An op of the app's waits behind that many builds. */
  get window(): number {
    return Math.max(MIN_WINDOW, this.links);
  }

  /** How many programs link side by side, on a driver that can do so. */
  get links(): number {
    const cores = globalThis.navigator?.hardwareConcurrency ?? 0;
    return Math.max(3, Math.min(8, cores), 2 * this.batch);
  }

  /** The same for programs that nothing waits for. Half the cores are left for the app and its download. */
  get spareLinks(): number {
    return Math.max(Math.ceil((globalThis.navigator?.hardwareConcurrency ?? 2) / 2), this.batch);
  }

  measured(count: number, ms: number, wereCached = false): void {
    const each = ms / count;
    this.#slowInARow = each < QUICK_MS ? 0 : this.#slowInARow + 1;
    this.#msEach = Math.max(each, wereCached ? 0 : this.#msEach + RECOVERY * (each - this.#msEach));
  }
}
