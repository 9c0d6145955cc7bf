import { messageOf, type Warning, type WarningCode } from '../error.js';

/** A call's warnings: the first of each code. */
export class Warnings {
  readonly #byCode = new Map<WarningCode, Warning>();

  get list(): Warning[] {
    return [...this.#byCode.values()];
  }

  add(code: WarningCode, message: string): void {
    if (!this.#byCode.has(code)) this.#byCode.set(code, { code, message });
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
