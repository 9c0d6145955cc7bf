// The table of owners. All else that we remember about a page's TF.js hangs from it.
import type { Warning, WarningCode } from '../error.js';
import type { Undo } from '../util/hook.js';

/** What `install` was given that later calls go by. */
export interface Defaults {
  /** `false` uses TF.js's shader text only. Default: `true`. */
  genericShaders?: boolean;
  /** Whether new programs compile without blocking outside a warm-up too. Default: `true`. */
  deferMisses?: boolean;
  /** Gets each warning as it arises. Without it, each code goes once a page to the console. */
  onWarning?: (warning: Warning) => void;
}

/** The owners of one engine's backends, and what they share. */
export class Owners {
  readonly byBackend = new WeakMap<object, unknown>();
  /** How to release each of those that has hooks on. */
  readonly hooked = new Set<() => Promise<void>>();
  readonly calls = new Set<Promise<unknown>>();
  /** Aborted by `restore`. */
  readonly stop = new AbortController();
  readonly warned = new Set<WarningCode>();
  readonly logged = new Set<WarningCode>();
  installed?: { options: Defaults; undo: Undo };
  restoring?: Promise<void>;
  /** How many runs on a pinned backend the running code is inside. */
  pinnedDepth = 0;
  /** Two trials of `measure` or `tune` at once would spoil each other's figures. */
  lastTrial: Promise<unknown> = Promise.resolve();

  /** Has `restore` wait for a call. */
  track<T>(call: Promise<T>): Promise<T> {
    this.calls.add(call);
    return call.finally(() => this.calls.delete(call));
  }
}

const table = new WeakMap<object, Owners>();

export function ownersOf(engine: object): Owners {
  if (!table.has(engine)) table.set(engine, new Owners());
  return table.get(engine)!;
}

export const forgetOwners = (engine: object): void => void table.delete(engine);
