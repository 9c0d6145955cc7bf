import type { Builder } from '../build/builder.js';
import { clockNow } from '../util/clock.js';
import { nextTask, now, pause, SLICE_MS, Yielder } from '../util/scheduler.js';
import { Commands, type Command } from './commands.js';
import type { Host } from './compiler.js';
import type { SharedContext } from './context.js';
import type { Fences, Wait } from './fences.js';
import type { ProgramCache } from './program-cache.js';

/** Past either of these the queue is run at once, which bounds its memory. */
const MAX_COMMANDS = 50_000;
const MAX_HELD_MB = 512;

/** How many links a forced run starts before its first draw. */
const FLUSH_LINKS = 64;

export interface QueueOwner {
  readonly context: SharedContext;
  readonly programs: ProgramCache;
  readonly fences: Fences;
  readonly builder: Builder;
  /** Whether anyone wants the next task, and not the next idle time. */
  isEager(): boolean;
  /** The page had to wait for the compiler, because of the call that `cause` names. */
  blocked(cause: string): void;
  /** A GL call threw. `lost` is the texture that will never be written for that. */
  threw(cause: unknown, lost?: WebGLTexture): void;
}

/**
 * The ordered GL work of one context. A command that is deferred waits here, with all that follows
 * it, and a drain runs each once its program is built, without ever blocking on the driver.
 */
export class Queue implements Host {
  readonly #commands = new Commands();
  readonly #yielder = new Yielder();
  /** The downloads that are about to happen. They would block behind any compiling. */
  readonly #reads = new Set<Promise<unknown>>();
  readonly #owner: QueueOwner;
  /** Set while the compiler has the context. */
  #held?: Promise<unknown>;
  #isDraining = false;
  #isClosed = false;

  constructor(owner: QueueOwner) {
    this.#owner = owner;
  }

  /** Whether a command submitted now has to wait its turn. */
  get isDeferring(): boolean {
    return this.#isDraining && !this.#isClosed;
  }

  get isBusy(): boolean {
    return this.#commands.size > 0 || this.#reads.size > 0;
  }

  get mayBorrow(): boolean {
    return this.#owner.context.knowsAppState && !this.#isClosed;
  }

  borrow(calls: () => void): void {
    if (!this.#isClosed) this.#owner.context.borrow(calls);
  }

  /** Runs a command now, unless it is `deferred` or there are others before it. */
  submit(command: Command, deferred = false): void {
    if (this.#isClosed || !(deferred || this.isDeferring)) {
      this.#owner.fences.issued();
      return this.#owner.context.unguarded(command.run);
    }
    this.#askToBuild(command);
    this.#commands.append(command);
    if (!this.#isDraining) void this.#drain();
    if (this.#commands.size > MAX_COMMANDS) this.flush(`A backlog of ${MAX_COMMANDS} commands`);
    if (this.#commands.bytes > MAX_HELD_MB * 2 ** 20) this.flush(`A backlog of ${MAX_HELD_MB} MB`);
  }

  /** For a command that is running: has these run in its place, before all that follows it. */
  replaceWith(commands: Command[]): void {
    if (!this.isDeferring) return commands.forEach((command) => this.submit(command));
    for (const command of commands) this.#askToBuild(command);
    for (const command of commands.reverse()) this.#commands.prepend(command);
  }

  async holding(work: () => Promise<void>, thenRuns: boolean): Promise<void> {
    const hold = async (): Promise<void> => {
      await this.readsDone();
      if (!this.#isClosed) await work();
    };
    const held = hold();
    this.#held = Promise.allSettled([held]);
    if (!this.#isDraining) void this.#drain();
    await held.finally(() => (this.#held = undefined));
    if (thenRuns && this.mayBorrow) this.#runSlice();
  }

  /**
   * Resolves once the GPU has run all that was submitted, whatever is submitted later. Gives for how long
   * the GPU went on after the last command was issued.
   */
  drained(unfenced?: Wait): Promise<number> {
    const { fences } = this.#owner;
    if (!this.#commands.size && !this.#held && fences.havePassed) return Promise.resolve(0);
    return new Promise((resolve) => {
      const run = (): void => {
        const start = clockNow();
        const read: Promise<unknown> = fences
          .wait(unfenced)
          .then(({ busyAt }) => resolve(busyAt - start))
          // By the next task the reader has had its turn.
          .then(nextTask)
          .then(() => this.#reads.delete(read));
        this.#reads.add(read);
      };
      this.submit({ run });
    });
  }

  /** Resolves once the downloads that have had their turn are done. */
  readsDone(): Promise<unknown> {
    return Promise.all(this.#reads);
  }

  /** Runs everything now, blocking. `cause` names the call that could not wait, if the app should hear of it. */
  flush(cause?: string): void {
    if (!this.#commands.size) return;
    const { builder, programs } = this.#owner;
    const needed = builder.needed.variants.slice(0, FLUSH_LINKS);
    if (needed.length && cause) this.#owner.blocked(cause);
    this.borrow(() => {
      // Starting every link first lets a driver that can do so run them side by side.
      this.#run({ run: () => needed.forEach(({ source }) => programs.startLink(source)) });
      this.#runAll();
    });
  }

  /** Ends the queue for good. What is left runs without drawing, so that every read settles. */
  close(): void {
    this.#isClosed = true;
    this.#owner.context.unguarded(() => this.#runAll());
  }

  /** Gives whether the command has to wait for its program. */
  #askToBuild({ variant }: Command): boolean {
    const isCold = !!variant && !this.#owner.programs.isDone(variant);
    if (isCold) this.#owner.builder.need(variant);
    return isCold;
  }

  #runAll(): void {
    for (let command; (command = this.#commands.take());) {
      if (!(this.#isClosed && command.variant)) this.#run(command);
    }
    this.#owner.builder.needed.withdraw();
  }

  /** A command may hold the only copy of a weight, so one that throws gets a second try. */
  #run(command: Command, isRetry = false): void {
    this.#owner.fences.issued();
    try {
      command.run();
    } catch (cause) {
      this.#owner.threw(cause, isRetry ? command.output : undefined);
      if (!isRetry) this.#run(command, true);
    }
  }

  async #drain(): Promise<void> {
    const { context, fences } = this.#owner;
    this.#isDraining = true;
    const unguard = context.guard();
    await nextTask();
    while (this.#held || this.#commands.size) {
      // The compiler may take the context again at once, for the rest of its batch.
      if (this.#held) await this.#held.then(nextTask);
      else if (this.#askToBuild(this.#commands.first!)) await pause();
      else if (!this.mayBorrow) await fences.wait().then(() => this.#held ?? this.#runSlice());
      else if (this.#runSlice()) await this.#yielder.giveWay(this.#owner.isEager());
    }
    this.#isDraining = false;
    unguard();
  }

  /** Runs commands until time is up, or one has to wait for its program. Gives whether any is left. */
  #runSlice(): boolean {
    const end = now() + SLICE_MS;
    this.borrow(() => {
      while (this.#commands.size && now() <= end && !this.#askToBuild(this.#commands.first!)) {
        this.#run(this.#commands.take()!);
      }
    });
    return this.#commands.size > 0;
  }
}
