import { compileWindow } from '../device.js';
import { giveWay, nextTask, now, pause, SLICE_MS } from '../util/scheduler.js';
import { Backlog } from './backlog.js';
import type { SharedContext } from './context.js';
import type { Variant } from './draw.js';
import type { Fences } from './fences.js';
import { Linker } from './linker.js';
import type { Pool } from './pool.js';

/** Past this many commands the queue is run at once, which bounds its memory. */
const MAX_COMMANDS = 50_000;

/** Some GL calls, with all that they need, so that they can run at any later time. */
export interface Command {
  run(): void;
  /** What it draws with, if it draws. */
  variant?: Variant;
  /** The texture that it writes. */
  output?: WebGLTexture;
}

export interface QueueOwner {
  /** Whether anyone wants the next task, and not the next idle time. */
  isEager(): boolean;
  /** The backlog has become shorter, or the queue empty. */
  advanced(): void;
  /** The page had to wait for the compiler, because of the call that `cause` names. */
  blocked(cause: string): void;
  /** A GL call threw. `lost` is the texture that will never be written for that. */
  threw(cause: unknown, lost?: WebGLTexture): void;
  /** A wait has ended, and the context may have been lost meanwhile. */
  waited(): void;
}

/**
 * The ordered GL work of one context. A command that is deferred waits here, with all that follows
 * it, and a drain runs them without ever blocking on the driver.
 */
export class Queue {
  readonly #commands = new Set<Command>();
  readonly #backlog = new Backlog();
  /** The downloads that are about to happen. They would block behind any compiling. */
  readonly #reads = new Set<Promise<unknown>>();
  readonly #context: SharedContext;
  readonly #pool: Pool;
  readonly #linker: Linker;
  readonly #fences: Fences;
  readonly #owner: QueueOwner;
  #isDraining = false;
  #isClosed = false;
  /** Whether GL has been given nothing since our last fence, so that a query cannot block. */
  #isFenced = false;

  constructor(context: SharedContext, pool: Pool, fences: Fences, owner: QueueOwner) {
    this.#context = context;
    this.#pool = pool;
    this.#linker = new Linker(pool);
    this.#fences = fences;
    this.#owner = owner;
  }

  /** Whether a command submitted now has to wait its turn. */
  get isBusy(): boolean {
    return this.#isDraining && !this.#isClosed;
  }

  /** How many variants are waiting to be built. */
  get backlog(): number {
    return this.#backlog.size;
  }

  /** Runs a command now, unless it is `deferred` or there are others before it. */
  submit(command: Command, deferred = false): void {
    if (this.#isClosed || !(deferred || this.isBusy)) return this.#context.unguarded(command.run);
    if (this.#isCold(command)) this.#backlog.add(command.variant!);
    this.#commands.add(command);
    if (this.#commands.size > MAX_COMMANDS) this.flush(`A backlog of ${MAX_COMMANDS} commands`);
    if (!this.#isDraining) void this.#drain();
  }

  /** Resolves once the GPU has run all that was submitted, whatever is submitted later. */
  drained(): Promise<void> {
    return new Promise((resolve) => {
      const run = (): void => {
        const read: Promise<unknown> = this.#fence()
          .then(resolve)
          // By the next task the reader has had its turn.
          .then(nextTask)
          .then(() => this.#reads.delete(read));
        this.#reads.add(read);
      };
      this.submit({ run });
    });
  }

  /** Runs everything now, blocking. `cause` names the call that could not wait. */
  flush(cause: string): void {
    if (!this.#commands.size) return;
    if (this.#backlog.size) this.#owner.blocked(cause);
    this.#context.borrow(() => {
      // Starting every link first lets a driver that can do so run them side by side.
      this.#run({ run: () => this.#linker.start(this.#backlog.oldest(compileWindow() ** 2)) });
      this.#runAll();
    });
  }

  /** Ends the queue for good. What is left runs without drawing, so that every read settles. */
  close(): void {
    this.#isClosed = true;
    for (const command of this.#commands) if (command.variant) this.#commands.delete(command);
    this.#context.unguarded(() => this.#runAll());
  }

  #isCold({ variant }: Command): boolean {
    return !!variant && !this.#pool.isWarm(variant);
  }

  #runAll(): void {
    for (const command of this.#commands) this.#run(command);
    this.#backlog.clear();
    this.#linker.forget();
  }

  /** A command may hold the only copy of a weight, so one that throws gets a second try. */
  #run(command: Command, isRetry = false): void {
    this.#commands.delete(command);
    this.#isFenced = false;
    try {
      command.run();
    } catch (cause) {
      this.#owner.threw(cause, isRetry ? command.output : undefined);
      if (!isRetry) this.#run(command, true);
    }
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    this.#isFenced = false;
    const unguard = this.#context.guard();
    try {
      // The caller is still recording: what it adds in this task can be linked side by side.
      await nextTask();
      while (this.#commands.size) {
        await this.#takeTurn();
        this.#owner.advanced();
      }
    } catch (cause) {
      this.#owner.threw(cause);
      this.#context.borrow(() => this.#runAll());
    }
    this.#isDraining = false;
    unguard();
    this.#owner.advanced();
  }

  /** Issues what cannot block, and waits for whatever the rest needs. A flush may overtake it. */
  async #takeTurn(): Promise<void> {
    const context = this.#context;
    const [first] = this.#commands;
    if (this.#reads.size && this.#isCold(first)) return void (await Promise.all(this.#reads));

    // Links go first, so that a driver with link threads works on them during the draws.
    if (!this.#reads.size) this.#startLinks(first);
    const built = context.knowsAppState ? context.borrow(() => this.#runSlice()) : undefined;
    const [next] = this.#commands;
    const awaitsLink = !!next && this.#isCold(next) && !this.#linker.isLinked(next.variant!);
    if (!built && !awaitsLink && context.knowsAppState) {
      return next && giveWay(this.#owner.isEager());
    }

    await (this.#isFenced ? pause() : this.#fence());
    if (this.#isClosed) return;
    this.#isFenced = true;
    if (built) this.#backlog.delete(built);
    context.borrow(() => this.#linker.collect(!this.#fences.areTrusted));
  }

  #startLinks(first: Command): void {
    const next = this.#backlog.oldest(compileWindow());
    // It is not in the backlog if the pool has dropped its program since it was submitted.
    if (this.#isCold(first)) next.unshift(first.variant!);
    if (this.#context.unguarded(() => this.#linker.start(next))) this.#isFenced = false;
  }

  /** Runs commands until time is up or one is cold. Gives the variant of a cold one that it ran. */
  #runSlice(): Variant | undefined {
    const start = now();
    for (const command of this.#commands) {
      const { variant } = command;
      const isCold = this.#isCold(command);
      if (isCold && (this.#reads.size || !this.#linker.isLinked(variant!))) return;
      this.#run(command);
      // The driver builds machine code now, and whatever follows would wait behind it.
      if (isCold) return variant;
      if (variant) this.#backlog.delete(variant);
      if (now() - start > SLICE_MS) return;
    }
  }

  async #fence(): Promise<void> {
    if (this.#isClosed) return;
    await this.#fences.wait().catch((cause) => this.#owner.threw(cause));
    this.#owner.waited();
  }
}
