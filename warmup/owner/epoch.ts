// Keeps the current epoch of each TF.js engine.

import type { Warning, WarningCode } from '../error.js';
import { findEngine, isLoaded, type Engine, type TfNamespace } from '../tfjs/engine.js';
import type { Undo } from '../util/hook.js';

/** The options of `install` that later calls inherit. */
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
  /** Aborted by the `restore` that ends this epoch. */
  readonly stop = new AbortController();
  readonly calls = new Set<Promise<unknown>>();
  /** The codes of all warnings so far, for `stats`. */
  readonly warned = new Set<WarningCode>();
  /** The codes that have been written to the console, so that none is written twice. */
  readonly logged = new Set<WarningCode>();
  defaults: Defaults = {};
  uninstall?: Undo;
  /**
   * Pending while the `restore` that began this epoch is at work. No call may touch a backend until
   * then.
   */
  restoring?: Promise<void>;
  /**
   * How many calls have begun. Each takes the next number as its turn, so that the latest call's
   * settings win.
   */
  turns = 0;
  /** The turn of the last `install` that was given `cache`. */
  cacheTurn = 0;
  /**
   * Settles when the latest trial of `measure` or `tune` ends. Trials take turns, since two at once
   * would spoil each other's timings.
   */
  lastTrial: Promise<unknown> = Promise.resolve();

  /** Registers a running call, so that `restore` waits for it to end. */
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
