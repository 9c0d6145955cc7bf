import { messageOf, type Warning, type WarningCode } from '../error.js';
import { currentEpoch, type Defaults, type Epoch } from '../owner/epoch.js';
import { findEngine, isLoaded, peekFlag, type TfNamespace } from '../tfjs/engine.js';

export interface WarningOptions extends Pick<Defaults, 'onWarning'> {
  /** The TF.js to use, where a library bundles its own. */
  tf?: TfNamespace;
}

/**
 * Collects a call's first warning of each code, and passes it to the `onWarning` of the call and of
 * `install`.
 */
export class Warnings {
  readonly #byCode = new Map<WarningCode, Warning>();
  readonly #options: WarningOptions;
  readonly #epoch: Epoch;

  constructor({ onWarning, tf }: WarningOptions) {
    this.#options = { onWarning, tf };
    this.#epoch = currentEpoch(tf);
  }

  get list(): Warning[] {
    return [...this.#byCode.values()];
  }

  add(code: WarningCode, message: string): void {
    if (this.#byCode.has(code)) return;
    this.#byCode.set(code, { code, message });
    this.#epoch.warned.add(code);
    // A warning may arise inside a kernel, where the app's code must not run.
    queueMicrotask(() => this.#announce({ code, message }));
  }

  /**
   * Runs one of the app's callbacks. An exception becomes a warning, and does not fail the call.
   */
  callBack(name: string, callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.add('CALLBACK_FAILED', `${name} threw: ${messageOf(error)}`);
    }
  }

  #announce(warning: Warning): void {
    const { onWarning, tf } = this.#options;
    const { defaults, logged } = this.#epoch;
    const listeners = new Set([onWarning, defaults.onWarning].filter((it) => !!it));
    for (const listener of listeners) this.callBack('onWarning', () => listener({ ...warning }));
    // TF.js keeps its own warnings off the console when `PROD` is on, and so do we.
    const isQuiet = isLoaded(tf) && peekFlag(findEngine(tf).ENV, 'PROD');
    if (listeners.size || isQuiet || logged.has(warning.code)) return;
    logged.add(warning.code);
    console.warn(`tfjs-warmup ${warning.code}: ${warning.message}`);
  }
}
