import type { Builder } from '../build/builder.js';
import type { DeviceOwner } from '../device.js';
import { shaderFailed, type WarmupError } from '../error.js';
import { clockNow } from '../util/clock.js';
import type { Allocations } from './allocations.js';
import type { Command } from './commands.js';
import type { SharedContext } from './context.js';
import type { Draw } from './draw.js';
import type { TextureFaults } from './faults.js';
import type { ProgramCache } from './program-cache.js';
import type { Queue } from './queue.js';
import type { GlResources } from './resources.js';
import type { Specialiser } from './specialiser.js';
import { keepingBindings } from './state.js';

interface Mode {
  /** Marks a warm-up's own work, which is always queued, and so runs in a GL state of our own. */
  background?: boolean;
  /** Each draw covers one texel, since its result will be thrown away. */
  dryRun?: boolean;
  /**
   * Set while a running command is being replaced. New commands collect here instead of at the back of the
   * queue.
   */
  replacement?: Command[];
}

interface Parts {
  readonly allocations: Allocations;
  readonly builder: Builder;
  readonly context: SharedContext;
  readonly faults: TextureFaults;
  readonly programs: ProgramCache;
  readonly queue: Queue;
  readonly resources: GlResources;
  readonly specialiser: Specialiser;
  checkContext(): void;
  fail(error: WarmupError): WarmupError;
}

/** Turns draws and uploads into commands, and decides which run at once and which are queued. */
export class Submitter {
  readonly #gpu: Parts;
  readonly #owner: DeviceOwner;
  /** For each texture that has been given to a draw, whether its last write was only a dry run. */
  readonly #isUndrawn = new WeakMap<WebGLTexture, boolean>();
  #mode: Mode = {};

  constructor(gpu: Parts, owner: DeviceOwner) {
    this.#gpu = gpu;
    this.#owner = owner;
  }

  get isWarming(): boolean {
    return this.#owner.calls.isWarming;
  }

  /** Whether a warm-up is going on, or has left work behind. */
  get isActive(): boolean {
    return this.isWarming || this.#gpu.queue.isDeferring;
  }

  /** Whether what is submitted now will run later, so that it must not share the caller's data. */
  get isDeferring(): boolean {
    return this.isInBackground || this.#gpu.queue.isDeferring;
  }

  get isDryRun(): boolean {
    return !!this.#mode.dryRun;
  }

  get isInBackground(): boolean {
    return !!this.#mode.background;
  }

  inMode<T>(change: Mode, work: () => T): T {
    const outer = this.#mode;
    this.#mode = { ...outer, ...change };
    try {
      return work();
    } finally {
      this.#mode = outer;
    }
  }

  /**
   * Runs a read. A dry run skips the download only for a texture that a dry run wrote. Real values must be read
   * in full, because TF.js caches what it reads with the tensor.
   */
  reading<T>(texture: WebGLTexture | undefined, read: () => T): T {
    const dryRun = this.isDryRun && !!texture && this.#isUndrawn.get(texture);
    return this.inMode({ dryRun }, read);
  }

  /**
   * Whether a variant is built or a draw is waiting for it. Without `state`, whether the text is linking, linked
   * or needed.
   */
  knows(source: string, state?: string): boolean {
    const { programs, builder } = this.#gpu;
    const isThere = state ? programs.isBuilt({ source, state }) : !!programs.find(source);
    return isThere || builder.isNeeded(source, state);
  }

  /** Runs GL calls that need no turn in the queue, such as those that make a texture. */
  aside<T>(calls: () => T): T {
    const { context } = this.#gpu;
    return this.isActive ? context.unguarded(() => keepingBindings(context.gl, calls)) : calls();
  }

  submit(run: () => void): void {
    this.#submit({ run });
  }

  /** `bytes` is the size of a copy that `upload` keeps. With `deferred`, even the app's own upload waits. */
  write(texture: WebGLTexture, upload: () => void, bytes = 0, deferred = false): void {
    this.#isUndrawn.set(texture, false);
    const run = (): void => {
      this.#gpu.faults.written(texture, []);
      upload();
    };
    this.#submit({ run, output: texture, bytes }, deferred);
  }

  draw(draw: Draw): void {
    const { calls, policy } = this.#owner;
    const { builder, faults, programs, queue } = this.#gpu;
    const { isDryRun, isInBackground, isWarming } = this;
    const mayDefer = isWarming || policy.defersMisses || queue.isDeferring;
    calls.tell((call) => call.used(draw));
    builder.noteDraw();
    // A dry run skips a draw that would prepare nothing. The first draw to a texture is kept, because a browser
    // clears a texture at its first use, and the first inference should not wait for that.
    const isUsed = this.#isUndrawn.has(draw.output);
    this.#isUndrawn.set(draw.output, isDryRun);
    if (isDryRun && isUsed && !draw.hasNewSides && this.knows(draw.source, draw.state)) return;
    const run = (): void => {
      const log = this.#drawNow(
        isDryRun ? { ...draw, width: 1, height: 1 } : draw,
        !isInBackground,
      );
      if (log && draw.fallback) return this.#fallBack(draw, log, isDryRun);
      if (!isWarming) this.#owner.onDraw?.(draw);
      const failure = log ? this.#gpu.fail(shaderFailed(log)) : undefined;
      faults.written(draw.output, draw.inputs, failure);
      if (failure && !mayDefer) throw failure;
    };
    this.#submit({ run, variant: draw, output: draw.output }, mayDefer && !programs.isBuilt(draw));
  }

  /** Copies texels from the origin of one texture to the origin of another, at once. Call this within a command. */
  copy(from: WebGLTexture, to: WebGLTexture, width: number, height: number): void {
    const { resources, faults } = this.#gpu;
    const { gl } = resources;
    resources.target(from);
    gl.bindTexture(gl.TEXTURE_2D, to);
    gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, 0, 0, 0, width, height);
    faults.written(to, [from]);
  }

  /** Why a texture holds no result, if it holds none. */
  faultOf(texture: WebGLTexture): WarmupError | undefined {
    return this.#owner.calls.error ?? this.#gpu.faults.of(texture);
  }

  #submit(command: Command, deferred = false): void {
    if (this.#mode.replacement) this.#mode.replacement.push(command);
    else this.#gpu.queue.submit(command, deferred || this.isInBackground);
  }

  /** Draws at once. Returns the program's error if the program cannot be used. */
  #drawNow(draw: Draw, isTheApps: boolean): string | undefined {
    const { allocations, context, programs, specialiser } = this.#gpu;
    const program =
      specialiser.programFor(draw, isTheApps) ??
      programs.obtain(draw, (calls) => context.borrow(calls));
    const start = clockNow();
    if (draw.fallback) {
      if (!program.error) program.draw(draw);
    } else if (program.error) {
      // A stock shader has no fallback, so its next use links it again, in case the driver was only short of
      // memory.
      programs.delete(draw.source);
    } else allocations.withExact(draw.inputs, (inputs) => program.draw({ ...draw, inputs }));
    if (isTheApps) specialiser.issued(clockNow() - start);
    return program.error;
  }

  #fallBack({ fallback }: Draw, log: string, dryRun: boolean): void {
    const { calls, policy } = this.#owner;
    this.#gpu.checkContext();
    if (calls.error) return;
    calls.tell((call) => call.refused());
    if (!policy.verdicts.hasFailed) {
      calls.warn('GENERIC_SHADER_FAILED', `TF.js's shader replaced one of ours: ${log}`);
    }
    const replacement: Command[] = [];
    this.inMode({ replacement, dryRun }, fallback!);
    this.#gpu.queue.replaceWith(replacement);
  }
}
