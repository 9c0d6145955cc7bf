import type { ProgramUse } from './program-use.js';
import type { WarmupError, WarningCode } from './error.js';
import type { Undo } from './util/hook.js';

/** A warm-up, as a backend sees it. */
export interface Call {
  /** Whether it wants the next task, and not the next idle time. */
  readonly eager: boolean;
  used(use: ProgramUse): void;
  compiled(source: string): void;
  /** One of our shaders cannot be used, and TF.js's took its place. */
  refused(): void;
  /** Says that fewer programs may be waiting to be built. */
  advanced(): void;
  /** The page waited for the compiler because of `cause`, which came within a step of ours or not. */
  blocked(cause: string, isInStep: boolean): void;
  /** Throws, if programs are compiling and the running code is a function that can be run again after that. */
  interruptIfCompiling(): void;
  warn(code: WarningCode, message: string): void;
  fail(error: WarmupError): void;
}

/** The calls that are at work on one backend. They hear of what happens there. */
export class Calls {
  readonly #all = new Set<Call>();
  /** Hears of trouble while there is no call. It must hold neither a session nor a model. */
  lateWarnings?: { add(code: WarningCode, message: string): void };
  #error?: WarmupError;

  get isWarming(): boolean {
    return this.#all.size > 0;
  }

  /** With no warm-up, all that is queued is the app's own work. */
  get isEager(): boolean {
    return !this.isWarming || [...this.#all].some((call) => call.eager);
  }

  /** Set for good once the backend is removed, or its GPU lost. */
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

  /** For code that is about to wait for the compiler. It throws if a call can run that code again later instead. */
  interruptIfCompiling(): void {
    this.tell((call) => call.interruptIfCompiling());
  }

  /** Where the GPU is gone, that is the cause of every failure. */
  fail(error: WarmupError): WarmupError {
    const cause = this.#error ?? error;
    this.tell((call) => call.fail(cause));
    return cause;
  }

  close(error: WarmupError): void {
    this.fail((this.#error ??= error));
  }
}
