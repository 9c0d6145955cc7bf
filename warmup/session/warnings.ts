import { messageOf, type Warning, type WarningCode } from '../error.js';
import { findEngine, isLoaded, peekFlag, type TfNamespace } from '../tfjs/engine.js';

export interface WarningOptions {
  /** Gets each warning as it arises. Without it, each code goes once a page to the console. */
  onWarning?: (warning: Warning) => void;
  /** The TF.js to use, where a library bundles its own. */
  tf?: TfNamespace;
}

const logged = new Set<WarningCode>();

/** TF.js keeps its own warnings off the console when `PROD` is on, and so do we. */
function log({ code, message }: Warning, tf?: TfNamespace): void {
  if (logged.has(code) || (isLoaded(tf) && peekFlag(findEngine(tf).ENV, 'PROD'))) return;
  logged.add(code);
  console.warn(`tfjs-warmup ${code}: ${message}`);
}

/** A call's warnings: the first of each code. */
export class Warnings {
  readonly #byCode = new Map<WarningCode, Warning>();
  readonly #announce: (warning: Warning) => void;

  constructor({ onWarning, tf }: WarningOptions) {
    this.#announce = onWarning ?? ((warning) => log(warning, tf));
  }

  get list(): Warning[] {
    return [...this.#byCode.values()];
  }

  add(code: WarningCode, message: string): void {
    if (this.#byCode.has(code)) return;
    this.#byCode.set(code, { code, message });
    // A warning may arise inside a kernel, where the app's code must not run.
    queueMicrotask(() => this.callBack('onWarning', () => this.#announce({ code, message })));
  }

  /** Calls a callback of the app's, whose failure is not the call's. */
  callBack(name: string, callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.add('CALLBACK_FAILED', `${name} threw: ${messageOf(error)}`);
    }
  }
}
