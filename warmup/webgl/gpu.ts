import { Builder } from '../build/builder.js';
import { Tiering } from '../build/tiering.js';
import type { Calls } from '../calls.js';
import type { DeviceOwner } from '../device.js';
import { messageOf, WarmupError } from '../error.js';
import { SPECIALISED_MARK } from '../glsl/revision.js';
import { undoAll, type Undo } from '../util/hook.js';
import { Allocations } from './allocations.js';
import { GlCompiler } from './compiler.js';
import { SharedContext } from './context.js';
import { TextureFaults } from './faults.js';
import { FENCE_STUCK, Fences } from './fences.js';
import { ProgramCache } from './program-cache.js';
import { Queue } from './queue.js';
import { GlResources } from './resources.js';
import type { Specialisation } from './specialisation.js';
import { Specialiser } from './specialiser.js';
import { Submitter } from './submitter.js';

/** Creates and connects the parts that work on one WebGL 2 context, and closes them together. */
export class Gpu {
  readonly resources: GlResources;
  readonly allocations: Allocations;
  readonly context: SharedContext;
  readonly programs: ProgramCache;
  readonly queue: Queue;
  readonly builder: Builder;
  readonly specialiser: Specialiser;
  readonly faults = new TextureFaults();
  readonly work: Submitter;
  readonly #calls: Calls;
  readonly #atClose: Undo[];
  #isClosed = false;

  constructor(gl: WebGL2RenderingContext, owner: DeviceOwner, allowsFences: () => boolean) {
    const calls = (this.#calls = owner.calls);
    const resources = (this.resources = new GlResources(gl));
    this.allocations = new Allocations(resources);
    const context = (this.context = new SharedContext(resources, (name) =>
      this.queue.flush(`The app's call of gl.${name}()`),
    ));
    const programs = (this.programs = new ProgramCache(
      resources,
      owner.policy.verdicts,
      (source) => {
        owner.linked();
        if (!source.includes(SPECIALISED_MARK)) calls.tell((call) => call.compiled(source));
      },
    ));
    const threw = (cause: unknown, lost?: WebGLTexture): void => {
      const error = this.fail(
        new WarmupError('RUN_FAILED', `A WebGL call threw: ${messageOf(cause)}`, cause),
      );
      if (lost) this.faults.written(lost, [], error);
    };
    const fences = new Fences(gl, {
      areAllowed: allowsFences,
      isActive: () => this.work.isActive,
      isClosed: () => this.#isClosed,
      unguarded: (work) => context.unguarded(work),
      stuck: () => calls.warn('FENCE_STUCK', FENCE_STUCK),
      waited: (failure) => (failure ? threw(failure) : this.checkContext()),
    });
    const builder = (): Builder => this.builder;
    this.queue = new Queue({
      context,
      programs,
      fences,
      get builder() {
        return builder();
      },
      isEager: () => calls.isEager,
      blocked: (cause) => calls.blocked(cause, this.work.isInBackground),
      threw,
    });
    const tiering = new Tiering(owner.policy.verdicts, (op: Specialisation) =>
      programs.checker.hasPassed(op),
    );
    this.builder = new Builder(new GlCompiler(programs, fences, this.queue, tiering), {
      advanced: () => calls.tell((call) => call.advanced()),
      failed: (cause) => {
        threw(cause);
        // Without this flush, a queued read would wait for ever for a program that will not be built.
        this.queue.flush();
      },
    });
    this.specialiser = new Specialiser(this.builder, programs, resources, tiering);
    this.work = new Submitter(this, owner);
    const onLoss = (): void => this.checkContext();
    gl.canvas.addEventListener('webglcontextlost', onLoss);
    this.#atClose = [
      () => resources.dispose(),
      () => programs.clear(),
      () => programs.checker.collect(),
      () => context.close(),
      () => gl.canvas.removeEventListener('webglcontextlost', onLoss),
    ];
  }

  /** Ends the calls in progress and closes this object, if the context has been lost. */
  checkContext(): void {
    if (!this.context.gl.isContextLost()) return;
    const fix = 'Register and set a new backend, load the model again, and warm it again.';
    this.#calls.close(new WarmupError('CONTEXT_LOST', `The WebGL context was lost. ${fix}`));
    this.close();
  }

  /**
   * Fails the calls in progress. Returns the error to report, which is the loss of the context if that came
   * first.
   */
  fail(error: WarmupError): WarmupError {
    this.checkContext();
    return this.#calls.fail(error);
  }

  atClose(...steps: Undo[]): void {
    this.#atClose.push(...steps);
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.builder.close();
    this.queue.close();
    this.context.unguarded(() => undoAll(this.#atClose));
  }
}
