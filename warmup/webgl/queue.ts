import { nextTask, now, pause, SLICE_MS, Yielder } from '../util/scheduler.js';
import { Backlog } from './backlog.js';
import { BuildRate } from './build-rate.js';
import { Commands, type Command } from './commands.js';
import type { SharedContext } from './context.js';
import type { Variant } from './draw.js';
import type { Fences, Wait } from './fences.js';
import { Linker } from './linker.js';
import type { ProgramCache } from './program-cache.js';

/** Past either of these the queue is run at once, which bounds its memory. */
const MAX_COMMANDS = 50_000;
const MAX_HELD_MB = 512;

/** How many links a forced run starts before its first draw. */
const FLUSH_LINKS = 64;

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
  readonly #commands = new Commands();
  readonly #backlog = new Backlog();
  readonly #rate = new BuildRate();
  readonly #yielder = new Yielder();
  /** The downloads that are about to happen. They would block behind any compiling. */
  readonly #reads = new Set<Promise<unknown>>();
  readonly #context: SharedContext;
  readonly #cache: ProgramCache;
  readonly #linker: Linker;
  readonly #fences: Fences;
  readonly #owner: QueueOwner;
  #isDraining = false;
  #isClosed = false;
  /** How many times GL has been given work, in all and before the last fence that has passed. */
  #issuedCount = 0;
  #fencedCount = -1;
  /** The first of those counts, at the latest link. */
  #linkedCount = -1;

  constructor(context: SharedContext, cache: ProgramCache, fences: Fences, owner: QueueOwner) {
    this.#context = context;
    this.#cache = cache;
    this.#linker = new Linker(cache);
    this.#fences = fences;
    this.#owner = owner;
  }

  /** Whether a command submitted now has to wait its turn. */
  get isBusy(): boolean {
    return this.#isDraining && !this.#isClosed;
  }

  /** Whether a link can run without holding up any other command. */
  get linksAside(): boolean {
    return this.#linker.isParallel && !this.#fences.doBlock && !this.#isClosed;
  }

  /** Whether a download is about to happen. */
  get isReading(): boolean {
    return this.#reads.size > 0;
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
    if (this.#isCold(command) && !command.optional) this.#backlog.add(command.variant!);
    this.#commands.append(command);
    if (!this.#isDraining) void this.#drain();
    if (this.#commands.size > MAX_COMMANDS) this.flush(`A backlog of ${MAX_COMMANDS} commands`);
    if (this.#commands.bytes > MAX_HELD_MB * 2 ** 20) this.flush(`A backlog of ${MAX_HELD_MB} MB`);
  }

  /** For a command that is running: has these run in its place, before all that follows it. */
  replaceWith(commands: Command[]): void {
    if (!this.isBusy) return commands.forEach((command) => this.submit(command));
    for (const command of commands) if (this.#isCold(command)) this.#backlog.add(command.variant!);
    for (const command of commands.reverse()) this.#commands.prepend(command);
  }

  /** Resolves once the GPU has run all that was submitted, whatever is submitted later. */
  drained(unfenced?: Wait): Promise<void> {
    if (!this.isBusy && this.#isFenced) return Promise.resolve();
    return new Promise((resolve) => {
      const run = (): void => {
        const read: Promise<unknown> = this.#fence(unfenced)
          .then(resolve)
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
    return !!variant && !this.#cache.isWarm(variant);
  }

  #runAll(): void {
    for (let command; (command = this.#commands.take());) {
      if (!command.optional && !(this.#isClosed && command.variant)) this.#run(command);
    }
    this.#backlog.clear();
    this.#linker.forget();
  }

  /** A command may hold the only copy of a weight, so one that throws gets a second try. */
  #run(command: Command, isRetry = false): void {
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
    if (this.#reads.size && this.#isCold(this.#commands.first!)) {
      return void (await this.readsDone());
    }

    this.#commands.first!.optional?.();

    // A driver with link threads works on the links during the draws. Any other keeps to their order.
    const { isParallel } = this.#linker;
    if (isParallel) this.#startLinks(this.#backlog.oldest(this.#rate.links));
    const start = now();
    const built = context.knowsAppState ? context.borrow(() => this.#runSlice()) : [];
    if (!isParallel) this.#startLinks(this.#backlog.oldest(built.length + 1));
    const next = this.#commands.first;
    const awaitsLink = !!next && this.#isCold(next) && !this.#linker.isLinked(next.variant!);
    if (!built.length && !awaitsLink && context.knowsAppState) {
      return next && this.#yielder.giveWay(this.#owner.isEager());
    }

    await (this.#isFenced ? pause() : this.#fence());
    if (this.#isClosed) return;
    if (built.length) this.#rate.measured(built.length, now() - start);
    for (const variant of built) this.#backlog.delete(variant);
    context.borrow(() => {
      this.#cache.checker.collect();
      this.#linker.collect();
    });
  }

  /** Where links run in turn, or a fence waits for them, only one goes behind each fence. */
  #startLinks(variants: Variant[]): void {
    const { first } = this.#commands;
    const isOneByOne = !this.#linker.isParallel || this.#fences.doBlock;
    if (this.#reads.size || (isOneByOne && this.#fencedCount < this.#linkedCount)) return;
    // It is not among the oldest if it replaced a command, or if the cache has dropped its program.
    if (first && this.#isCold(first)) variants.unshift(first.variant!);
    if (!this.#context.unguarded(() => this.#linker.start(variants, isOneByOne ? 1 : Infinity))) {
      return;
    }
    this.#issued();
    this.#linkedCount = this.#issuedCount;
  }

  /** Runs commands until time is up, or the driver has enough to build. Gives what it has to. */
  #runSlice(): Variant[] {
    const start = now();
    const batch = this.#fences.doBlock ? 1 : this.#rate.batch;
    const built: Variant[] = [];
    for (let command; (command = this.#commands.first);) {
      const { variant } = command;
      const isCold = this.#isCold(command);
      if (isCold && (this.#reads.size || !this.#linker.isLinked(variant!))) break;
      const probed = isCold ? this.#startProbes(variant!, batch - built.length) : [];
      if (probed.length) return [...built, ...probed];
      this.#run(this.#commands.take()!);
      if (isCold) built.push(variant!);
      else if (variant) this.#backlog.delete(variant);
      // The driver builds machine code now, and whatever follows waits behind that.
      if (built.length >= batch || now() - start > SLICE_MS) break;
    }
    return built;
  }

  /** If a variant's program must be checked first, starts that, and up to `most` in all. Gives those. */
  #startProbes(first: Variant, most: number): Variant[] {
    const { checker } = this.#cache;
    const started: Variant[] = [];
    for (const variant of [first, ...this.#backlog.oldest(most)]) {
      const program = this.#cache.find(variant.source);
      if (started.length < most && program?.isSettled && checker.isDue(program, variant)) {
        this.#run({ run: () => checker.start(program, variant) });
        started.push(variant);
      }
      if (!started.length) break;
    }
    return started;
  }

  async #fence(unfenced?: Wait): Promise<void> {
    if (this.#isClosed) return;
    const covered = this.#issuedCount;
    await this.#fences.wait(unfenced).catch((cause) => this.#owner.threw(cause));
    this.#fencedCount = Math.max(this.#fencedCount, covered);
    this.#owner.waited();
  }
}
