import { compileWindow, type Client } from '../device.js';
import { messageOf, WarmupError } from '../error.js';
import { undoAll, type Undo } from '../util/hook.js';
import { giveWay, nextTask, now, pause, SLICE_MS, sleep } from '../util/scheduler.js';
import type { Draw } from './draw.js';
import { fence } from './fence.js';
import { guardContext } from './guard.js';
import { isSettled, type Pool } from './pool.js';
import type { Program } from './programs.js';

/** Past this many commands the queue is run at once, which bounds its memory. */
const MAX_COMMANDS = 50_000;
/** How long a fence may take before we stop trusting fences: with a warm-up waiting, and without. */
const PATIENCE_MS = 10_000;
const ORPHAN_PATIENCE_MS = 250;

interface Command {
  run: () => void;
  draw?: Draw;
  /** The texture that it writes. */
  output?: WebGLTexture;
}

/**
 * The ordered GL work of one context. While a warm-up is active, a draw that needs compiling waits
 * here, with all that follows it, and a drain runs them without ever blocking on the driver.
 */
export class Queue {
  readonly clients = new Set<Client>();
  /** The queued or running draws that are the first with their program and state. */
  readonly cold = new Set<Draw>();
  /** The textures that hold no result, because something that they depend on failed. */
  readonly spoiled = new WeakMap<WebGLTexture, WarmupError>();
  /** Why the queue was closed. */
  error?: WarmupError;
  private readonly commands = new Set<Command>();
  private readonly linking = new Set<Program>();
  private readonly reads = new Set<Promise<unknown>>();
  private guards: Undo[] = [];
  private draining = false;
  private stuck = false;
  private depth = 0;

  constructor(
    private readonly pool: Pool,
    private readonly onClose: () => void,
  ) {}

  /** Whether a command submitted now has to wait its turn. */
  get busy(): boolean {
    return this.draining;
  }

  get active(): boolean {
    return this.draining || this.clients.size > 0;
  }

  join(client: Client): Undo {
    if (!this.active) {
      this.guards = guardContext(this.pool.gl, (name) => {
        if (!this.depth) this.flush(`The app's call of gl.${name}()`);
      });
    }
    this.clients.add(client);
    return () => {
      this.clients.delete(client);
      this.rest();
    };
  }

  /** Runs GL calls that are ours or TF.js's, and so do not force the queue. */
  own<T>(calls: () => T): T {
    this.depth++;
    try {
      return calls();
    } finally {
      this.depth--;
    }
  }

  /** Runs `run` now if that cannot block, or else in its turn. `draw` is what it will draw. */
  submit(run: () => void, draw?: Draw, output = draw?.output): void {
    const cold = draw && this.active && !this.pool.isWarm(draw);
    if (!cold && !this.draining) return this.own(run);
    if (cold && ![...this.cold].some((d) => d.source === draw.source && d.state === draw.state)) {
      this.cold.add(draw);
    }
    this.commands.add({ run, draw, output });
    if (this.commands.size > MAX_COMMANDS) this.flush(`A backlog of ${MAX_COMMANDS} commands`);
    if (!this.draining) void this.drain();
  }

  /** Resolves once the GPU has run all that was submitted, whatever is submitted later. */
  drained(): Promise<void> {
    return new Promise((resolve) => {
      this.submit(() => {
        // Compiling holds off until the reader has had its turn: its download would block on it.
        const read: Promise<unknown> = this.fence()
          .then(() => resolve())
          .then(nextTask)
          .then(() => this.reads.delete(read));
        this.reads.add(read);
      });
    });
  }

  /** Runs everything now, blocking. `cause` names the call that could not wait. */
  flush(cause: string): void {
    if (!this.commands.size) return;
    if (this.cold.size) {
      const advice = 'Read with data() or array(), or pass {repeatable: true} with a function.';
      for (const client of this.clients) {
        client.warn('SYNC_READ', `${cause} made the page wait for shaders to compile. ${advice}`);
      }
    }
    // Starting every link first lets a driver that can do so run them side by side.
    const { pool } = this;
    this.run({ run: () => this.cold.forEach((draw) => pool.startLink(pool.programFor(draw))) });
    this.runAll();
  }

  /** Ends the queue for good. What is left runs without drawing, so that every read settles. */
  close(error: WarmupError): void {
    if (this.error) return;
    this.error = error;
    this.cold.clear();
    for (const client of this.clients) client.fail(error);
    for (const command of this.commands) if (!command.draw) this.run(command);
    this.commands.clear();
    undoAll(this.guards);
    this.onClose();
  }

  /** Closes the queue if the context is lost. */
  checkContext(): void {
    if (!this.pool.gl.isContextLost()) return;
    const fix = 'Register and set a new backend, load the model again, and warm it again.';
    this.close(new WarmupError('CONTEXT_LOST', `The WebGL context was lost. ${fix}`));
  }

  private runAll(): void {
    for (const command of this.commands) this.run(command);
    this.cold.clear();
    this.linking.clear();
  }

  /** A command may hold the only copy of a weight, so one that throws gets a second try. */
  private run(command: Command, isRetry = false): void {
    this.commands.delete(command);
    try {
      this.own(command.run);
    } catch (cause) {
      const error = this.fail(cause);
      if (!isRetry) this.run(command, true);
      else if (command.output) this.spoiled.set(command.output, error);
    }
  }

  private fail(cause: unknown): WarmupError {
    this.checkContext();
    const error = new WarmupError('RUN_FAILED', `A WebGL call threw: ${messageOf(cause)}`, cause);
    for (const client of this.clients) client.fail(error);
    return error;
  }

  private async drain(): Promise<void> {
    this.draining = true;
    try {
      // The caller is still recording: what it adds in this task can be linked side by side.
      await nextTask();
      let sliceStart = now();
      while (this.commands.size) {
        const [command] = this.commands;
        const { draw } = command;
        if (draw && !this.pool.isWarm(draw)) {
          await this.compile(command, draw);
        } else {
          this.run(command);
          if (draw) this.cold.delete(draw);
          if (now() - sliceStart < SLICE_MS) continue;
          await giveWay([...this.clients].some((client) => client.eager));
        }
        sliceStart = now();
        for (const client of this.clients) client.advanced();
      }
    } catch (error) {
      this.fail(error);
      this.runAll();
    }
    this.draining = false;
    for (const client of this.clients) client.advanced();
    this.rest();
  }

  /** Takes a cold draw one step on. A forced flush may overtake it at any `await`. */
  private async compile(command: Command, draw: Draw): Promise<void> {
    if (this.reads.size) return void (await Promise.all(this.reads));
    const { pool, linking } = this;
    const linked = isSettled(pool.programFor(draw));
    // Links go first, so that a driver with link threads works on them during the draw.
    const started = this.startLinks(draw);
    if (linked) this.run(command);
    // Status queries wait for every earlier command, so they come only behind a fence.
    await (linked || started ? this.own(() => this.fence()) : pause());
    if (linked) this.cold.delete(draw);
    this.checkContext();
    if (this.error) return;
    for (const next of linking) {
      if (!this.stuck && !pool.calls.mayFinishLink(next)) continue;
      this.own(() => pool.finishLink(next));
      linking.delete(next);
    }
  }

  private startLinks(head: Draw): boolean {
    const { pool, linking } = this;
    const before = linking.size;
    for (const draw of [head, ...this.cold].slice(0, compileWindow() + 1)) {
      const program = pool.programFor(draw);
      if (isSettled(program)) continue;
      this.own(() => pool.startLink(program));
      linking.add(program);
    }
    return linking.size > before;
  }

  private async fence(): Promise<void> {
    // With no fence to ask, a pause gives the driver time; a query after it may block briefly.
    if (this.stuck || this.error) return sleep(20);
    const start = now();
    const patience = (): number => (this.clients.size ? PATIENCE_MS : ORPHAN_PATIENCE_MS);
    const passed = await fence(
      this.pool.gl,
      pause,
      () => !!this.error || now() - start > patience(),
    ).catch((error) => void this.fail(error));
    this.checkContext();
    if (passed || this.error) return;
    this.stuck = true;
    for (const client of this.clients) {
      client.warn('FENCE_STUCK', 'A WebGL fence never signalled, so the page may stutter.');
    }
  }

  private rest(): void {
    if (this.active) return;
    this.stuck = false;
    undoAll(this.guards);
  }
}
