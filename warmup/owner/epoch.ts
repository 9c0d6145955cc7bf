import type { Warning, WarningCode } from '../error.js';
import { findEngine, isLoaded, type Engine, type TfNamespace } from '../tfjs/engine.js';
import type { Undo } from '../util/hook.js';

/** What `install` was given that later calls go by. */
export interface Defaults {
  /** `false` uses TF.js's shader text only. Default: `true`. */
  genericShaders?: boolean;
  /** Whether new programs compile without blocking outside a warm-up too. Default: `true`. */
  deferMisses?: boolean;
  /** `false` reads from and writes to no storage. Default: `true`. */
  cache?: boolean;
  /** Gets each warning as it arises. Without it, each code goes once a page to the console. */
  onWarning?: (warning: Warning) => void;
}

/** What the calls on one TF.js share, from one `restore` to the next. */
export class Epoch {
  /** Aborted by the `restore` that ends it. */
  readonly stop = new AbortController();
  readonly calls = new Set<Promise<unknown>>();
  readonly warned = new Set<WarningCode>();
  readonly logged = new Set<WarningCode>();
  defaults: Defaults = {};
  uninstall?: Undo;
  /** Set until the `restore` that began it is done. No call may touch a backend before that. */
  restoring?: Promise<void>;
  /** How many calls have begun. Each takes the next number, so that the last can decide. */
  turns = 0;
  /** The number of the last `install` that was given `cache`. */
  cacheTurn = 0;
  /** Two trials of `measure` or `tune` at once would spoil each other's figures. */
  lastTrial: Promise<unknown> = Promise.resolve();

  /** Has `restore` wait for a call. */
  track<T>(call: Promise<T>): Promise<T> {
    this.calls.add(call);
    return call.finally(() => this.calls.delete(call));
  }
}

const epochs = new WeakMap<object, Epoch>();
/** Stands for the engine until TF.js has loaded. */
const NO_ENGINE = {};

const keyOf = (tf?: TfNamespace): object => (isLoaded(tf) ? findEngine(tf) : NO_ENGINE);

export function beginEpoch(tf?: TfNamespace): Epoch {
  const epoch = new Epoch();
  epochs.set(keyOf(tf), epoch);
  return epoch;
}

export const currentEpoch = (tf?: TfNamespace): Epoch => epochs.get(keyOf(tf)) ?? beginEpoch(tf);

/** Carries an epoch that began without TF.js over to its engine. */
export function moveEpoch(epoch: Epoch, engine: Engine): void {
  epochs.delete(NO_ENGINE);
  epochs.set(engine, epoch);
}
