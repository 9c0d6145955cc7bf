import { giveWay, nextTask, now, pause, SLICE_MS } from '../util/scheduler.js';
import { Backlog } from './backlog.js';
import { BuildRate } from './build-rate.js';
import type { SharedContext } from './context.js';
import type { Variant } from './draw.js';
import type { Fences } from './fences.js';
import { Linker } from './linker.js';
import type { Pool } from './pool.js';

/** Past this many commands the queue is run at once, which bounds its memory. */
const MAX_COMMANDS = 50_000;

/** How many links a forced run starts before its first draw. */
const FLUSH_LINKS = 64;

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
  readonly #rate = new BuildRate();
  /** The downloads that are about to happen. They would block behind any compiling. */
  readonly #reads = new Set<Promise<unknown>>();
  readonly #context: SharedContext;
  readonly #pool: Pool;
  readonly #linker: Linker;
  readonly #fences: Fences;
  readonly #owner: QueueOwner;
  #isDraining = false;
  #isClosed = false;
  /** How many times GL has been given work, in all and before the last fence that has passed. */
  #issuedCount = 0;
  #fencedCount = -1;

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

  /** How many variants may wait before whoever feeds the queue should pause. */
  get window(): number {
    return this.#rate.window;
  }

  /** Whether a draw with this variant is waiting to have it built. With no state, any of its text. */
  awaits(source: string, state?: string): boolean {
    return this.#backlog.has(source, state);
  }

  /** Runs a command now, unless it is `deferred` or there are others before it. */
  submit(command: Command, deferred = false): void {
    if (this.#isClosed || !(deferred || this.isBusy)) {
      this.#issued();
      return this.#context.unguarded(command.run);
    }
    if (this.#isCold(command)) this.#backlog.add(command.variant!);
    this.#commands.add(command);
    if (this.#commands.size > MAX_COMMANDS) this.flush(`A backlog of ${MAX_COMMANDS} commands`);
    if (!this.#isDraining) void this.#drain();
  }

  /** Resolves once the GPU has run all that was submitted, whatever is submitted later. */
  drained(): Promise<void> {
    if (!this.isBusy && this.#isFenced) return Promise.resolve();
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
      this.#run({ run: () => this.#linker.start(this.#backlog.oldest(FLUSH_LINKS)) });
      this.#runAll();
    });
  }

  /** Ends the queue for good. What is left runs without drawing, so that every read settles. */
  close(): void {
    this.#isClosed = true;
    for (const command of this.#commands) if (command.variant) this.#commands.delete(command);
    this.#context.unguarded(() => this.#runAll());
  }

  /** Whether GL has run all that we gave it, so that a query cannot block. */
  get #isFenced(): boolean {
    return this.#fencedCount === this.#issuedCount;
  }

  #issued(): void {
    this.#issuedCount++;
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
    this.#issued();
    try {
      command.run();
    } catch (cause) {
      this.#owner.threw(cause, isRetry ? command.output : undefined);
      if (!isRetry) this.#run(command, true);
    }
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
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
    const start = now();
    const built = context.knowsAppState ? context.borrow(() => this.#runSlice()) : [];
    const [next] = this.#commands;
    const awaitsLink = !!next && this.#isCold(next) && !this.#linker.isLinked(next.variant!);
    if (!built.length && !awaitsLink && context.knowsAppState) {
      return next && giveWay(this.#owner.isEager());
    }

    await (this.#isFenced ? pause() : this.#fence());
    if (this.#isClosed) return;
    if (built.length) this.#rate.measured(built.length, now() - start);
    for (const variant of built) this.#backlog.delete(variant);
    context.borrow(() => this.#linker.collect(!this.#fences.areTrusted));
  }

  #startLinks(first: Command): void {
    const next = this.#backlog.oldest(this.#rate.links);
    // It is not in the backlog if the pool has dropped its program since it was submitted.
    if (this.#isCold(first)) next.unshift(first.variant!);
    if (this.#context.unguarded(() => this.#linker.start(next))) this.#issued();
  }

  /** Runs commands until time is up, or the driver has enough to build. Gives what it has to. */
  #runSlice(): Variant[] {
    const start = now();
    const built: Variant[] = [];
    for (const command of this.#commands) {
      const { variant } = command;
      const isCold = this.#isCold(command);
      if (isCold && (this.#reads.size || !this.#linker.isLinked(variant!))) break;
      this.#run(command);
      if (isCold) built.push(variant!);
      else if (variant) this.#backlog.delete(variant);
      // The driver builds machine code now, and whatever follows waits behind that.
      if (built.length >= this.#rate.batch || now() - start > SLICE_MS) break;
    }
    return built;
  }

  async #fence(): Promise<void> {
    if (this.#isClosed) return;
    const covered = this.#issuedCount;
    await this.#fences.wait().catch((cause) => this.#owner.threw(cause));
    this.#fencedCount = Math.max(this.#fencedCount, covered);
    this.#owner.waited();
  }
}
