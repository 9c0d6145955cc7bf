// The public `bridge` call: a warm-up during which a backend on the CPU answers the app's ops.
import { targetOf, type Target } from '../../warmup/run/targets.js';
import { awaitedLater } from '../../warmup/util/values.js';
import { leavingZone } from '../../warmup/util/zone.js';
import { checkOptions, WARMUP_RULES, type WarmupOptions } from '../options.js';
import type { Report } from '../report.js';
import { warmupOn, type Model } from '../warmup.js';
import { Crossing } from './crossing.js';

export interface BridgeOptions extends WarmupOptions {
  /** The registered backend that answers until the GPU is warm. Default: `'wasm'`. */
  via?: string;
}

export interface Bridge<T = undefined> {
  /** The result of the promise or the function that was passed to `bridge`. */
  value: T;
  /**
   * The backend that answers until the GPU is warm, or `null` if the call became a plain `warmup`.
   */
  via: string | null;
  /** Resolves once the GPU has taken over. A failure need not be caught: the app still has answers. */
  warmed: Promise<Report<T>>;
}

const BRIDGE_RULES = { ...WARMUP_RULES, via: WARMUP_RULES.key };

/** Runs a function once on WASM and gives its value, then warms the GPU with what it ran. */
export function bridge<T>(run: () => T, options?: BridgeOptions): Promise<Bridge<Awaited<T>>>;
/** Starts WASM while a model loads, gives the model, and then warms it on the GPU. */
export function bridge<T>(loading: PromiseLike<T>, options?: BridgeOptions): Promise<Bridge<T>>;
/** Has WASM answer the app's ops from now on, until the model is warm on the GPU. */
export function bridge(model: Model | readonly Model[], options?: BridgeOptions): Promise<Bridge>;
export function bridge(given: unknown, options: BridgeOptions = {}): Promise<Bridge<unknown>> {
  const target = targetOf(given);
  return leavingZone(options, (tied) => bridgeTo(target, tied));
}

async function bridgeTo(target: Target, givenOptions: BridgeOptions): Promise<Bridge<unknown>> {
  checkOptions('bridge', givenOptions, BRIDGE_RULES);
  const { via = 'wasm', ...options } = givenOptions;

  const crossing = new Crossing(target, via, options);
  const warming = warmupOn(target, options, {
    run: (call, session) => crossing.run(call, session),
  });
  const warmed = awaitedLater(crossing.handingOverAfter(warming));
  // If no fallback ever answers, the call resolves when the warm-up does.
  const asWarmup = warmed.then(({ value }) => ({ value, via: null }));
  return { ...(await Promise.race([crossing.answering, asWarmup])), warmed };
}
