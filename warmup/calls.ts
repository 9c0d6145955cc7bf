// Passes the events on one backend to the warm-ups that are running there.

import type { ProgramUse } from './program-use.js';
import type { WarmupError, WarningCode } from './error.js';
import type { Undo } from './util/hook.js';

/** A warm-up, as a backend sees it. */
export interface Call {
  /** True if the call resumes in the next task after yielding, instead of waiting for idle time. */
  readonly eager: boolean;
  used(use: ProgramUse): void;
  compiled(source: string): void;
  /** One of our shaders cannot be used, and TF.js's took its place. */
  refused(): void;
  /** Says that fewer programs may be waiting to be built. */
  advanced(): void;
  /**
   * Reports that `cause` made the page wait for the compiler. `isInStep` is true if that happened
   * while we ran one layer or node of a model.
   */
  blocked(cause: string, isInStep: boolean): void;
  /**
   * Interrupts the running code by throwing, if programs are compiling and the code can be retried
   * afterwards.
   */
  interruptIfCompiling(): void;
  warn(code: WarningCode, message: string): void;
  fail(error: WarmupError): void;
}

/** The calls that are running on one backend. Each is told of every event there. */
export class Calls {
  readonly #all = new Set<Call>();
  /**
   * Receives warnings while no call is running. It outlives calls, so it must hold neither a
   * session nor a model.
   */
  lateWarnings?: { add(code: WarningCode, message: string): void };
  #error?: WarmupError;

  get isWarming(): boolean {
    return this.#all.size > 0;
  }

  /**
   * Whether queued work runs without waiting for idle time. Outside a warm-up it always does, since
   * the work is then the app's own.
   */
  get isEager(): boolean {
    return !this.isWarming || [...this.#all].some((call) => call.eager);
  }

  /** The permanent error that is set once the backend is removed, or its GPU is lost. */
  get error(): WarmupError | undefined {
    return this.#error;
  }

  join(call: Call): Undo {
    if (this.#error) call.fail(this.#error);
    this.#all.add(call);
    return () => void this.#all.delete(call);
  }

  tell(message: (call: Call) => void): void {
    this.#all.forEach(message);
  }

  warn(code: WarningCode, message: string): void {
    if (this.isWarming) this.tell((call) => call.warn(code, message));
    else this.lateWarnings?.add(code, message);
  }

  /** Warns that the page waited for the compiler because of `cause`. */
  blocked(cause: string, isInStep: boolean): void {
    if (this.isWarming) return this.tell((call) => call.blocked(cause, isInStep));
    const advice = 'Warm that code with warmup(), or read with data() or array().';
    this.warn('SYNC_READ', `${cause} made the page wait for shaders to compile. ${advice}`);
  }

  /**
   * Is called just before a wait for the compiler. Throws if a call can retry the running code
   * later, which avoids the wait.
   */
  interruptIfCompiling(): void {
    this.tell((call) => call.interruptIfCompiling());
  }

  /**
   * Fails every call, and returns the error used. A lost GPU or removed backend takes the place of
   * `error`, since it is the real cause.
   */
  fail(error: WarmupError): WarmupError {
    const cause = this.#error ?? error;
    this.tell((call) => call.fail(cause));
    return cause;
  }

  close(error: WarmupError): void {
    this.fail((this.#error ??= error));
  }
}
