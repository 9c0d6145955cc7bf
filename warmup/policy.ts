import type { WarmupError, WarningCode } from './error.js';
import type { Undo } from './util/hook.js';
import { Listeners } from './util/listeners.js';
import { Verdicts } from './verdicts.js';

/** One use of a shader. */
export interface ProgramUse {
  source: string;
  /** The draw state as JSON, on WebGL. */
  state?: string;
}

/** Work outside any warm-up that had to be compiled, or that only a replay had built. */
export interface LateUse extends ProgramUse {
  /** False where only the draw state was new, or where a replay had built the program. */
  linked: boolean;
  /** Of the program's inputs. */
  shapes?: number[][];
}

/** A warm-up, as a backend sees it. */
export interface Client {
  /** Whether it wants the next task, and not the next idle time. */
  readonly eager: boolean;
  used(use: ProgramUse): void;
  compiled(source: string): void;
  /** One of our shaders cannot be used, and TF.js's took its place. */
  refused(source: string): void;
  /** Says that the backlog has become shorter. */
  advanced(): void;
  /** The page waited for the compiler because of `cause`, which came within a step of ours or not. */
  blocked(cause: string, isInStep: boolean): void;
  warn(code: WarningCode, message: string): void;
  fail(error: WarmupError): void;
}

/** Where warnings go. One that outlives its call must hold neither the session nor the model. */
export interface WarningSink {
  add(code: WarningCode, message: string): void;
}

/** What one backend does about misses and faults, and who hears of them, on WebGL and WebGPU alike. */
export class Policy {
  readonly #clients = new Listeners<Client>();
  readonly verdicts = new Verdicts((family) =>
    this.warn(
      'SHADER_MISMATCH',
      `Our ${family} shader gave a wrong answer on "${this.renderer}", so TF.js's shaders have taken over.`,
    ),
  );
  renderer: string | null = null;
  wantsOwnShaders = false;
  /** Whether, outside any warm-up too, a new program compiles without blocking. */
  defersMisses = false;
  /** Hears of trouble that comes while no warm-up is active. The latest call decides. */
  lateWarnings?: WarningSink;
  onMiss?: (use: LateUse) => void;
  /** How many programs we have linked. */
  links = 0;
  #error?: WarmupError;
  readonly #turns = { wantsOwnShaders: 0, defersMisses: 0 };

  /** Calls may reach the backend in any order, and the one that was made last decides. */
  decide(turn: number, setting: 'wantsOwnShaders' | 'defersMisses', value: boolean): void {
    if (turn < this.#turns[setting]) return;
    this.#turns[setting] = turn;
    this[setting] = value;
  }

  /** Whether ops that are not warm yet get our shaders. */
  get usesOwnShaders(): boolean {
    return this.wantsOwnShaders && !this.verdicts.hasFailed;
  }

  get isWarming(): boolean {
    return this.#clients.size > 0;
  }

  get mayDefer(): boolean {
    return this.isWarming || this.defersMisses;
  }

  /** With no warm-up, all that is queued is the app's own work. */
  get isEager(): boolean {
    return !this.isWarming || !!this.#clients.find((client) => client.eager);
  }

  /** Set for good once the backend is removed, or its GPU lost. */
  get error(): WarmupError | undefined {
    return this.#error;
  }

  join(client: Client): Undo {
    if (this.#error) client.fail(this.#error);
    return this.#clients.add(client);
  }

  tell(message: (client: Client) => void): void {
    this.#clients.tell(message);
  }

  warn(code: WarningCode, message: string): void {
    if (this.isWarming) this.tell((client) => client.warn(code, message));
    else this.lateWarnings?.add(code, message);
  }

  /** Where the GPU is gone, that is the cause of every failure. */
  fail(error: WarmupError): WarmupError {
    const cause = this.#error ?? error;
    this.tell((client) => client.fail(cause));
    return cause;
  }

  close(error: WarmupError): void {
    this.fail((this.#error ??= error));
  }
}
