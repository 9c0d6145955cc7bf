import type { Builder } from '../build/builder.js';
import { clockNow } from '../util/clock.js';
import { nextTask, now, pause, SLICE_MS, Yielder } from '../util/scheduler.js';
import { Commands, type Command } from './commands.js';
import type { Host } from './compiler.js';
import type { SharedContext } from './context.js';
import type { Fences, Wait } from './fences.js';
import type { ProgramCache } from './program-cache.js';

/** Past either limit the queue is flushed, which bounds its memory. A flush blocks, so both have room to spare. */
const MAX_COMMANDS = 50_000;
const MAX_HELD_MB = 512;

/** How many links a flush starts before its first draw. A bound with room to spare for a driver's threads. */
const FLUSH_LINKS = 64;

export interface QueueOwner {
  readonly context: SharedContext;
  readonly programs: ProgramCache;
  readonly fences: Fences;
  readonly builder: Builder;
  /** Whether the queue should continue in the next task, rather than wait for idle time. */
  isEager(): boolean;
  /** The page had to wait for the compiler, because of the call that `cause` names. */
  blocked(cause: string): void;
  /** Called when a GL call threw. `lost` is the texture that will never be written as a result. */
  threw(cause: unknown, lost?: WebGLTexture): void;
}

/**
 * The ordered GL work of one context. A command that is deferred waits here, with all that follows
 * it, and a drain runs each once its program is built, without ever blocking on the driver.
 */
export class Queue implements Host {
  readonly #commands = new Commands();
  readonly #yielder = new Yielder();
  /**
   * The reads that are waiting for their fence. The compiler lets them finish first, or they would block behind
   * it.
   */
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

  /** Lets the running command put `commands` in its own place, ahead of everything queued after it. */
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
   * Resolves once the GPU has run everything submitted so far, with the milliseconds for which the GPU stayed
   * busy after the last of those commands was issued.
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
          // The caller downloads its data in a microtask, so the download is over by the next task.
          .then(nextTask)
          .then(() => this.#reads.delete(read));
        this.#reads.add(read);
      };
      this.submit({ run });
    });
  }

  /** Resolves once the reads that have already left the queue are done. */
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

  /** Ends the queue for good. The remaining commands run, except for draws, so that every pending read settles. */
  close(): void {
    this.#isClosed = true;
    this.#owner.context.unguarded(() => this.#runAll());
  }

  /**
   * Asks the builder for the command's variant if need be. Returns true if the command has to wait for that
   * build.
   */
  #askToBuild({ variant }: Command): boolean {
    const mustWait = !!variant && !this.#owner.programs.isDone(variant);
    if (mustWait) this.#owner.builder.need(variant);
    return mustWait;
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

  /**
   * Runs commands until the time slice ends or a command needs an unbuilt program. Returns true if commands
   * remain.
   */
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
