import type { DrawState } from '../../cache/manifest.js';
import { messageOf, shaderFailed, WarmupError } from '../error.js';
import { SPECIALISED_MARK } from '../glsl/revision.js';
import type { Policy } from '../policy.js';
import { undoAll, type Undo } from '../util/hook.js';
import { Allocations } from './allocations.js';
import { buildAhead } from './build-ahead.js';
import type { Command } from './commands.js';
import { SharedContext } from './context.js';
import type { Draw, Variant } from './draw.js';
import { TextureFaults } from './faults.js';
import { Fences, type Wait } from './fences.js';
import { ProgramCache } from './program-cache.js';
import { Queue } from './queue.js';
import { Rig } from './rig.js';
import { Specialiser, type Build } from './specialiser.js';
import { keepingBindings } from './state.js';

interface Mode {
  background: boolean;
  dryRun: boolean;
  /** Set within a command that is being replaced. Its work goes here, and not behind later commands. */
  replacement?: Command[];
}

/** One WebGL 2 context as the adapter uses it: decides what runs at once and what is queued. */
export class Gpu {
  readonly cache: ProgramCache;
  readonly allocations: Allocations;
  readonly #policy: Policy;
  readonly #faults = new TextureFaults();
  /** For each texture that has been given to a draw, whether its last write was only a dry run. */
  readonly #isUndrawn = new WeakMap<WebGLTexture, boolean>();
  readonly #rig: Rig;
  readonly #context: SharedContext;
  readonly #fences: Fences;
  readonly #queue: Queue;
  readonly #specialiser: Specialiser;
  readonly #atClose: Undo[];
  #mode: Mode = { background: false, dryRun: false };
  #isClosed = false;

  constructor(gl: WebGL2RenderingContext, policy: Policy, allowsFences: () => boolean) {
    this.#policy = policy;
    this.#rig = new Rig(gl);
    this.allocations = new Allocations(this.#rig);
    this.cache = new ProgramCache(
      this.#rig,
      policy.verdicts,
      (source) => {
        policy.links++;
        if (!source.includes(SPECIALISED_MARK)) policy.tell((client) => client.compiled(source));
      },
      (work) => this.#context.borrow(work),
    );
    this.#context = new SharedContext(this.#rig, (name) =>
      this.flush(`The app's call of gl.${name}()`),
    );
    this.#fences = new Fences(this.#context, {
      areAllowed: allowsFences,
      isActive: () => this.isActive,
      isClosed: () => this.#isClosed,
      stuck: () =>
        policy.warn('FENCE_STUCK', 'A WebGL fence never signalled, so the page may stutter.'),
    });
    this.#queue = new Queue(this.#context, this.cache, this.#fences, {
      isEager: () => policy.isEager,
      advanced: () => policy.tell((client) => client.advanced()),
      blocked: (cause) => policy.tell((client) => client.blocked(cause, this.#mode.background)),
      threw: (cause, lost) => {
        const message = `A WebGL call threw: ${messageOf(cause)}`;
        const error = this.#fail(new WarmupError('RUN_FAILED', message, cause));
        if (lost) this.#faults.written(lost, [], error);
      },
      waited: () => this.#checkContext(),
    });
    this.#specialiser = new Specialiser({
      activity: () => (this.isActive ? 'building' : this.#queue.isReading ? 'reading' : undefined),
      build: (source, state) => this.buildAhead(source, state),
      release: (source) => this.cache.delete(source),
    });
    const onLoss = (): void => this.#checkContext();
    gl.canvas.addEventListener('webglcontextlost', onLoss);
    this.#atClose = [
      () => this.#rig.dispose(),
      () => this.cache.clear(),
      () => this.cache.checker.collect(),
      () => this.#specialiser.close(),
      () => this.#context.close(),
      () => gl.canvas.removeEventListener('webglcontextlost', onLoss),
    ];
  }

  /** Whether textures get larger sides on this driver. */
  get enlarges(): boolean {
    return this.#rig.enlarges;
  }

  get isWarming(): boolean {
    return this.#policy.isWarming;
  }

  /** Whether a warm-up is going on, or has left work behind. */
  get isActive(): boolean {
    return this.isWarming || this.#queue.isBusy;
  }

  get isReading(): boolean {
    return this.#queue.isReading;
  }

  /** Whether what is submitted now will run later, so that it must not share the caller's data. */
  get isDeferring(): boolean {
    return this.#mode.background || this.#queue.isBusy;
  }

  get backlog(): number {
    return this.#queue.backlog;
  }

  get window(): number {
    return this.#queue.window;
  }

  /** Whether the running work's results will be thrown away. */
  get isDryRun(): boolean {
    return this.#mode.dryRun;
  }

  /** Whether the running work is a warm-up's own, and not the app's. */
  get isInBackground(): boolean {
    return this.#mode.background;
  }

  /** Whether a variant is built or on its way. With no state, whether its text is. */
  knows(source: string, state?: string): boolean {
    const isThere = state ? this.cache.isWarm({ source, state }) : this.cache.has(source);
    return isThere || this.#queue.awaits(source, state);
  }

  guard(): Undo {
    this.#checkContext();
    return this.#context.guard();
  }

  /** All that `work` submits is queued, and so runs in a GL state of our own. */
  inBackground<T>(work: () => T): T {
    return this.#inMode({ background: true }, work);
  }

  /** Each draw of `work` covers one texel, which makes the driver build all the same. */
  dryRunning<T>(work: () => T): T {
    return this.#inMode({ dryRun: true }, work);
  }

  /** For an upload, which even within a dry run must be whole. */
  drawingWhole<T>(work: () => T): T {
    return this.#mode.dryRun ? this.#inMode({ dryRun: false }, work) : work();
  }

  /** TF.js keeps what it reads with the tensor, so real values are read whole, in a dry run too. */
  reading<T>(texture: WebGLTexture | undefined, read: () => T): T {
    return texture && this.#isUndrawn.get(texture) ? read() : this.drawingWhole(read);
  }

  /** Runs the calls that bring values back, which end a frame of the app's. */
  download<T>(calls: () => T): T {
    this.#specialiser.endFrame();
    return this.aside(calls);
  }

  /** Runs GL calls that need no turn in the queue, such as those that make a texture. */
  aside<T>(calls: () => T): T {
    if (!this.isActive) return calls();
    return this.#context.unguarded(() => keepingBindings(this.#context.gl, calls));
  }

  submit(run: () => void): void {
    this.#submit({ run }, this.#mode.background);
  }

  /** `bytes` is the size of a copy that `upload` keeps. With `deferred`, even the app's own upload waits. */
  write(texture: WebGLTexture, upload: () => void, bytes = 0, deferred = false): void {
    this.#isUndrawn.set(texture, false);
    const run = (): void => {
      this.#faults.written(texture, []);
      upload();
    };
    this.#submit({ run, output: texture, bytes }, deferred || this.#mode.background);
  }

  draw(draw: Draw): void {
    const { background, dryRun } = this.#mode;
    const mayDefer = this.#policy.mayDefer || this.#queue.isBusy;
    this.#policy.tell((client) => client.used(draw));
    if (draw.usage && !this.isWarming) this.#specialiser.ran(draw.usage);
    // A browser clears a texture at its first use, which the first inference should not wait for.
    const isUsed = this.#isUndrawn.has(draw.output);
    this.#isUndrawn.set(draw.output, dryRun);
    if (dryRun && isUsed && !draw.hasNewSides && this.knows(draw.source, draw.state)) return;
    const run = (): void => {
      const log = this.#drawNow(dryRun ? { ...draw, width: 1, height: 1 } : draw);
      if (log && draw.fallback) return this.#fallBack(draw, log, dryRun);
      const failure = log ? this.#fail(shaderFailed(log)) : undefined;
      this.#faults.written(draw.output, draw.inputs, failure);
      if (failure && !mayDefer) throw failure;
    };
    const deferred = background || (mayDefer && !this.cache.isWarm(draw));
    this.#submit({ run, variant: draw, output: draw.output }, deferred);
  }

  /** For a command: copies texels from the corner of one texture to that of another. */
  copy(from: WebGLTexture, to: WebGLTexture, width: number, height: number): void {
    const { gl } = this.#context;
    this.#rig.target(from);
    gl.bindTexture(gl.TEXTURE_2D, to);
    gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, 0, 0, 0, width, height);
    this.#faults.written(to, [from]);
  }

  /** Builds a variant with no op at hand, by drawing on stand-in textures. */
  build(source: string, state: DrawState, onFailure: () => void): void {
    const variant: Variant = { source, state: JSON.stringify(state) };
    const run = (): void => {
      if (this.cache.drawStandIn(source, state)) onFailure();
    };
    if (!this.knows(source, variant.state)) this.#queue.submit({ run, variant }, true);
  }

  buildAhead(source: string, state: DrawState, isWanted?: () => boolean): Promise<Build> {
    const goesOn = (): boolean => !this.#isClosed && (isWanted?.() ?? true);
    return buildAhead(this.#context.gl, this.cache, this.#queue, source, state, goesOn);
  }

  /** For TF.js's compile-only mode. A driver has built a program only once it has drawn. */
  prepare(variant: Variant): void {
    this.#policy.tell((client) => client.used(variant));
    // Should it fail, the op's real draw will say so.
    this.build(variant.source, JSON.parse(variant.state) as DrawState, () => {});
  }

  /** For a command that reads a texture. */
  target(texture: WebGLTexture): void {
    this.#rig.target(texture);
  }

  /** Why a texture holds no result, if it holds none. */
  faultOf(texture: WebGLTexture): WarmupError | undefined {
    return this.#policy.error ?? this.#faults.of(texture);
  }

  /** `unfenced` is the way to wait where fences are forbidden. */
  drained(unfenced?: Wait): Promise<void> {
    return this.#queue.drained(unfenced);
  }

  readsDone(): Promise<unknown> {
    return this.#queue.readsDone();
  }

  flush(cause: string): void {
    this.#queue.flush(cause);
  }

  atClose(...steps: Undo[]): void {
    this.#atClose.push(...steps);
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#queue.close();
    this.#context.unguarded(() => undoAll(this.#atClose));
  }

  #inMode<T>(change: Partial<Mode>, work: () => T): T {
    const outer = this.#mode;
    this.#mode = { ...outer, ...change };
    try {
      return work();
    } finally {
      this.#mode = outer;
    }
  }

  #checkContext(): void {
    if (!this.#context.gl.isContextLost()) return;
    const fix = 'Register and set a new backend, load the model again, and warm it again.';
    this.#policy.close(new WarmupError('CONTEXT_LOST', `The WebGL context was lost. ${fix}`));
    this.close();
  }

  #fail(error: WarmupError): WarmupError {
    this.#checkContext();
    return this.#policy.fail(error);
  }

  #submit(command: Command, deferred: boolean): void {
    if (this.#mode.replacement) this.#mode.replacement.push(command);
    else this.#queue.submit(command, deferred);
  }

  #drawNow(draw: Draw): string | undefined {
    const specialised = draw.usage?.source && this.cache.find(draw.usage.source);
    if (specialised) return void specialised.draw(draw);
    if (draw.fallback) return this.cache.draw(draw);
    return this.allocations.withExact(draw.inputs, (inputs) =>
      this.cache.draw({ ...draw, inputs }),
    );
  }

  #fallBack({ source, fallback }: Draw, log: string, dryRun: boolean): void {
    const policy = this.#policy;
    this.#checkContext();
    if (policy.error) return;
    policy.tell((client) => client.refused(source));
    if (!policy.verdicts.hasFailed)
      policy.warn('GENERIC_SHADER_FAILED', `TF.js's shader replaced one of ours: ${log}`);
    const replacement: Command[] = [];
    this.#inMode({ replacement, dryRun }, fallback!);
    this.#queue.replaceWith(replacement);
  }
}
