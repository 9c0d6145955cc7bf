// The one rule for specialising: an op gets a program of its own once the time lost for want of it has
// reached what building it costs. That never spends more than twice what hindsight would have, on any
// device. This file reads no clock and knows no graphics API: its callers pass in what they measure.

/**
 * A read waits for about this long even if the GPU takes no time, for a timer and for a round trip to the
 * GPU process. On the modelled quick devices, 19 waits in 20 are shorter.
 */
const ROUND_TRIP_MS = 8;
/** The share of a general program's GPU time that specialising saves: 0.45 on llvmpipe, and 0.6 on SwiftShader. */
const SAVED_SHARE = 0.5;

/** No compiler that we have timed builds one of our programs this quickly, so such a build was a cache hit. */
export const CACHE_HIT_MS = 16;
/** So was the build of a program that the device has had before, if it took under this share of a miss. */
const HIT_SHARE = 1 / 3;
/** The price of a miss until one has been timed. It lies between llvmpipe's and Direct3D's. */
const USUAL_MISS_MS = 100;
/** The price of a miss is the median of this many, so that no single measurement decides it. */
const MISSES_KEPT = 5;

/** What is remembered of the device between visits. */
export interface Prices {
  /** What it costs to build a program that is in no cache. */
  missMs?: number;
}

interface Account {
  /** The time lost so far. */
  lostMs: number;
  /** What the op lost in the last frame that drew it. */
  lastMs: number;
}

/** Keeps account of what each op loses on its general program, and of what a build costs. */
export class Tiering<Op extends object> {
  /** Whether the last build of a program that the device has had before was a cache hit. */
  expectsHits = true;
  readonly #prices: Prices;
  readonly #wasBuiltBefore: (op: Op) => boolean;
  readonly #accounts = new WeakMap<Op, Account>();
  /** The estimated work of the present frame: all of it, and that of each op on a general program. */
  #frameWork = 0;
  readonly #generalWork = new Map<Op, number>();
  #misses?: number[];
  #hitMs = 0;

  /** A program can be in the browser's cache only if `wasBuiltBefore` says that this device has built it. */
  constructor(prices: Prices, wasBuiltBefore: (op: Op) => boolean) {
    this.#prices = prices;
    this.#wasBuiltBefore = wasBuiltBefore;
  }

  /** How many ops have drawn with a general program in the present frame. */
  get opsInFrame(): number {
    return this.#generalWork.size;
  }

  /** Notes a draw of the present frame. `op` is given if a specialised program could replace the one that drew. */
  drew(work: number, op?: Op): void {
    this.#frameWork += work;
    if (op) this.#generalWork.set(op, (this.#generalWork.get(op) ?? 0) + work);
  }

  /**
   * Ends a frame that waited `waitMs` for the GPU after its last draw. Gives those of its ops that have
   * earned a program, the one that loses most first.
   */
  frameEnded(waitMs: number): Op[] {
    const lossPerWork = (SAVED_SHARE * Math.max(0, waitMs - ROUND_TRIP_MS)) / this.#frameWork;
    const earned: [op: Op, work: number][] = [];
    for (const [op, work] of this.#generalWork) {
      const lostMs = this.#charge(op, work * lossPerWork);
      if (lossPerWork && this.#covers(op, lostMs)) earned.push([op, work]);
    }
    this.#generalWork.clear();
    this.#frameWork = 0;
    return earned.sort((a, b) => b[1] - a[1]).map(([op]) => op);
  }

  /** Notes the time of a build, from the start of its link to the end of its check. Gives whether it was a hit. */
  built(ms: number, wasBuiltBefore: boolean): boolean {
    const isHit = ms < CACHE_HIT_MS || (wasBuiltBefore && ms < HIT_SHARE * this.#missMs);
    if (wasBuiltBefore) this.expectsHits = isHit;
    if (isHit) this.#hitMs = ms;
    else this.#noteMiss(ms);
    return isHit;
  }

  get #missMs(): number {
    return this.#prices.missMs ?? USUAL_MISS_MS;
  }

  /**
   * Gives all that an op has lost. A loss counts only as far as the op's last frame had it too, since one
   * slow frame may have waited for an upload or for another tab.
   */
  #charge(op: Op, lossMs: number): number {
    let account = this.#accounts.get(op);
    if (!account) this.#accounts.set(op, (account = { lostMs: 0, lastMs: 0 }));
    account.lostMs += Math.min(lossMs, account.lastMs);
    account.lastMs = lossMs;
    return account.lostMs;
  }

  #covers(op: Op, lostMs: number): boolean {
    if (lostMs >= this.#missMs) return true;
    return lostMs > this.#hitMs && this.expectsHits && this.#wasBuiltBefore(op);
  }

  #noteMiss(ms: number): void {
    this.#misses = [...(this.#misses ?? [this.#missMs]), ms].slice(-MISSES_KEPT);
    const sorted = [...this.#misses].sort((a, b) => a - b);
    this.#prices.missMs = sorted[(sorted.length - 1) >> 1];
  }
}
