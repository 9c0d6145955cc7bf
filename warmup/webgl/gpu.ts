import type { DrawState } from '../../cache/manifest.js';
import type { Client, WarningSink } from '../device.js';
import { blockedBy, messageOf, shaderFailed, WarmupError, type WarningCode } from '../error.js';
import { SPECIALISED_MARK } from '../glsl/revision.js';
import { undoAll, type Undo } from '../util/hook.js';
import { Listeners } from '../util/listeners.js';
import { Allocations } from './allocations.js';
import { buildAhead } from './build-ahead.js';
import type { Command } from './commands.js';
import { SharedContext } from './context.js';
import type { Draw, Variant } from './draw.js';
import { TextureFaults } from './faults.js';
import { Fences, type Wait } from './fences.js';
import { Pool } from './pool.js';
import { Queue } from './queue.js';
import { Rig } from './rig.js';
import { Specialiser, type Build } from './specialiser.js';
import { drawStandIn } from './stand-ins.js';
import { keepingBindings } from './state.js';

interface Mode {
  background: boolean;
  sketch: boolean;
  /** Set within a command that is being replaced. Its work goes here, and not behind later commands. */
  replacement?: Command[];
}

/** One WebGL 2 context as the adapter uses it: decides what runs at once and what is queued. */
export class Gpu {
  readonly pool: Pool;
  readonly allocations: Allocations;
  readonly #clients = new Listeners<Client>();
  readonly #faults = new TextureFaults();
  /** For each texture that has been given to a draw, whether its last write was only a sketch. */
  readonly #isSketch = new WeakMap<WebGLTexture, boolean>();
  readonly #rig: Rig;
  readonly #context: SharedContext;
  readonly #fences: Fences;
  readonly #queue: Queue;
  readonly #specialiser: Specialiser;
  readonly #atClose: Undo[];
  #mode: Mode = { background: false, sketch: false };
  #defersMisses = false;
  #lateWarnings?: WarningSink;
  #error?: WarmupError;

  constructor(gl: WebGL2RenderingContext, allowsFences: () => boolean) {
    const clients = this.#clients;
    this.#rig = new Rig(gl);
    this.allocations = new Allocations(this.#rig);
    this.pool = new Pool(this.#rig, (source) => {
      if (!source.includes(SPECIALISED_MARK)) clients.tell((client) => client.compiled(source));
    });
    this.#context = new SharedContext(this.#rig, (name) =>
      this.flush(`The app's call of gl.${name}()`),
    );
    this.#fences = new Fences(this.#context, {
      areAllowed: allowsFences,
      isActive: () => this.isActive,
      isClosed: () => !!this.#error,
      stuck: () =>
        this.#warn('FENCE_STUCK', 'A WebGL fence never signalled, so the page may stutter.'),
    });
    this.#queue = new Queue(this.#context, this.pool, this.#fences, {
      // With no warm-up, all that is queued is the app's own work.
      isEager: () => !clients.size || !!clients.find((client) => client.eager),
      advanced: () => clients.tell((client) => client.advanced()),
      blocked: (cause) => {
        const advice = this.#mode.background
          ? 'It came within one layer or node of the model, which cannot be split.'
          : undefined;
        clients.tell((client) => client.warn('SYNC_READ', blockedBy(cause, advice)));
      },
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
      release: (source) => this.pool.delete(source),
    });
    const onLoss = (): void => this.#checkContext();
    gl.canvas.addEventListener('webglcontextlost', onLoss);
    this.#atClose = [
      () => this.pool.clear(),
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
    return this.#clients.size > 0;
  }

  /** Whether a warm-up is going on, or has left work behind. */
  get isActive(): boolean {
    return this.#clients.size > 0 || this.#queue.isBusy;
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
  get isSketching(): boolean {
    return this.#mode.sketch;
  }

  /** Whether the running work is a warm-up's own, and not the app's. */
  get isInBackground(): boolean {
    return this.#mode.background;
  }

  deferMisses(on: boolean): void {
    this.#defersMisses = on;
  }

  warnLater(warnings: WarningSink): void {
    this.#lateWarnings = warnings;
  }

  /** Whether a variant is built or on its way. With no state, whether its text is. */
  knows(source: string, state?: string): boolean {
    const isThere = state ? this.pool.isWarm({ source, state }) : this.pool.has(source);
    return isThere || this.#queue.awaits(source, state);
  }

  join(client: Client): Undo {
    this.#checkContext();
    if (this.#error) client.fail(this.#error);
    const steps = [this.#clients.add(client), this.#context.guard()];
    return () => undoAll(steps);
  }

  /** All that `work` submits is queued, and so runs in a GL state of our own. */
  inBackground<T>(work: () => T): T {
    return this.#inMode({ background: true }, work);
  }

  /** Each draw of `work` covers one texel, which makes the driver build all the same. */
  sketching<T>(work: () => T): T {
    return this.#inMode({ sketch: true }, work);
  }

  /** For an upload, which even within a sketch must be whole. */
  drawingWhole<T>(work: () => T): T {
    return this.#mode.sketch ? this.#inMode({ sketch: false }, work) : work();
  }

  /** TF.js keeps what it reads with the tensor, so real values are read whole, in a sketch too. */
  reading<T>(texture: WebGLTexture | undefined, read: () => T): T {
    this.#specialiser.endFrame();
    return texture && this.#isSketch.get(texture) ? read() : this.drawingWhole(read);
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
    this.#isSketch.set(texture, false);
    const run = (): void => {
      this.#faults.written(texture, []);
      upload();
    };
    this.#submit({ run, output: texture, bytes }, deferred || this.#mode.background);
  }

  draw(draw: Draw): void {
    const { background, sketch } = this.#mode;
    const mayDefer = this.isActive || this.#defersMisses;
    this.#clients.tell((client) => client.used(draw));
    if (draw.usage && !background) this.#specialiser.ran(draw.usage);
    // A browser clears a texture at its first use, which the first inference should not wait for.
    const isUsed = this.#isSketch.has(draw.output);
    this.#isSketch.set(draw.output, sketch);
    if (sketch && isUsed && !draw.hasNewSides && this.knows(draw.source, draw.state)) return;
    const run = (): void => {
      const log = this.#drawNow(sketch ? { ...draw, width: 1, height: 1 } : draw);
      if (log && draw.fallback) return this.#fallBack(draw, log, sketch);
      const failure = log ? this.#fail(shaderFailed(log)) : undefined;
      this.#faults.written(draw.output, draw.inputs, failure);
      if (failure && !mayDefer) throw failure;
    };
    const deferred = background || (mayDefer && !this.pool.isWarm(draw));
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
    const { gl } = this.#context;
    const variant: Variant = { source, state: JSON.stringify(state) };
    const run = (): void => {
      if (!this.pool.isWarm(variant) && drawStandIn(gl, this.pool, source, state)) onFailure();
    };
    if (!this.knows(source, variant.state)) this.#queue.submit({ run, variant }, true);
  }

  buildAhead(source: string, state: DrawState, isWanted?: () => boolean): Promise<Build> {
    return buildAhead(this.#context.gl, this.pool, this.#queue, source, state, isWanted);
  }

  /** For TF.js's compile-only mode. A driver has built a program only once it has drawn. */
  prepare(variant: Variant): void {
    this.#clients.tell((client) => client.used(variant));
    // Should it fail, the op's real draw will say so.
    this.build(variant.source, JSON.parse(variant.state) as DrawState, () => {});
  }

  /** For a command that reads a texture. */
  target(texture: WebGLTexture): void {
    this.#rig.target(texture);
  }

  /** Why a texture holds no result, if it holds none. */
  faultOf(texture: WebGLTexture): WarmupError | undefined {
    return this.#error ?? this.#faults.of(texture);
  }

  /** `unfenced` is the way to wait where fences are forbidden. */
  drained(unfenced?: Wait): Promise<void> {
    return this.#queue.drained(unfenced);
  }

  flush(cause: string): void {
    this.#queue.flush(cause);
  }

  atClose(...steps: Undo[]): void {
    this.#atClose.push(...steps);
  }

  close(error: WarmupError): void {
    if (this.#error) return;
    this.#error = error;
    this.#clients.tell((client) => client.fail(error));
    this.#queue.close();
    undoAll(this.#atClose);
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
    this.close(new WarmupError('CONTEXT_LOST', `The WebGL context was lost. ${fix}`));
  }

  /** Where the context is lost, that is the cause of every failure. */
  #fail(error: WarmupError): WarmupError {
    this.#checkContext();
    this.#clients.tell((client) => client.fail(error));
    return this.#error ?? error;
  }

  #submit(command: Command, deferred: boolean): void {
    if (this.#mode.replacement) this.#mode.replacement.push(command);
    else this.#queue.submit(command, deferred);
  }

  #drawNow(draw: Draw): string | undefined {
    const specialised = draw.usage?.source && this.pool.find(draw.usage.source);
    if (specialised) return void specialised.draw(draw);
    if (draw.fallback) return this.pool.draw(draw);
    return this.allocations.withExact(draw.inputs, (inputs) => this.pool.draw({ ...draw, inputs }));
  }

  #fallBack({ source, fallback }: Draw, log: string, sketch: boolean): void {
    this.#clients.tell((client) => client.refused(source));
    this.#warn('GENERIC_SHADER_FAILED', `TF.js's shader replaced one of ours: ${log}`);
    const replacement: Command[] = [];
    this.#inMode({ replacement, sketch }, fallback!);
    this.#queue.replaceWith(replacement);
  }

  #warn(code: WarningCode, message: string): void {
    if (this.isWarming) this.#clients.tell((client) => client.warn(code, message));
    else this.#lateWarnings?.add(code, message);
  }
}
