import { within } from '../util/clock.js';
import { plainDevice, type Device } from '../device.js';
import { currentEpoch, type Epoch } from '../owner/epoch.js';
import { Owner } from '../owner/owner.js';
import type { Call } from '../calls.js';
import type { Engine } from '../tfjs/engine.js';
import { PinnedBackend } from '../tfjs/pinned-backend.js';
import { Lifetime, type LifetimeOptions } from './lifetime.js';
import { Pacer } from './pacer.js';
import { progressReporter, type Phase, type Progress, type ReportProgress } from './progress.js';
import { Recorder } from './recorder.js';
import { Interrupter } from './retry.js';
import { Stopwatch } from './stopwatch.js';
import { Warnings, type WarningOptions } from './warnings.js';

/**
 * How long a failed call waits for its queued work. Half a second usually leaves nothing running,
 * and still lets an abort or a timeout reject promptly.
 */
const WIND_DOWN_MS = 500;

/** The advice that ends a `SYNC_READ` warning, by the kind of code that blocked. */
const ADVICE = {
  step: 'It came within one layer or node of the model, which cannot be split.',
  repeatable:
    'The function had waited for something else first, such as a timer, and cannot be interrupted. Load before the call, or use bridge().',
  function:
    'Pass {repeatable: true} if the function can safely run again, call bridge() in the place of warmup(), or read with data() or array().',
};

export interface SessionOptions extends LifetimeOptions, WarningOptions {
  priority?: 'idle' | 'eager';
  onProgress?: (progress: Progress) => void;
}

/** The parts of one call of `warmup` or `prewarm`, wired to the backends that it works on. */
export class Session {
  readonly epoch: Epoch;
  /** This call's number in the epoch. Where settings conflict, the higher number wins. */
  readonly turn: number;
  readonly lifetime: Lifetime;
  readonly pacer: Pacer;
  readonly progress: ReportProgress;
  readonly warnings: Warnings;
  readonly recorder = new Recorder();
  readonly interrupter = new Interrupter();
  readonly stopwatch = new Stopwatch();
  /** The shader texts that were compiled during the call. */
  readonly compiled = new Set<string>();
  /** The shader texts from a manifest that the call waited for. */
  readonly replayed = new Set<string>();
  /** How often TF.js's shader has had to take the place of one of ours. */
  refusals = 0;
  phase: Phase = 'load';
  readonly #eager: boolean;
  readonly #owners = new Set<Owner>();
  #owner?: Owner;
  /**
   * The backend as it was attached. Unlike the owner's, it carries the flags of this call's
   * sandbox, if there is one.
   */
  #backend?: PinnedBackend;

  constructor(options: SessionOptions) {
    const { priority, onProgress, tf } = options;
    this.#eager = priority === 'eager';
    this.warnings = new Warnings(options);
    this.epoch = currentEpoch(tf);
    this.turn = ++this.epoch.turns;
    this.lifetime = new Lifetime(options, this.epoch.stop.signal);
    this.pacer = new Pacer(this.lifetime, this.#eager);
    this.progress = progressReporter((event) => {
      this.phase = event.phase;
      this.warnings.callBack('onProgress', () => onProgress?.(event));
    });
  }

  get isAttached(): boolean {
    return !!this.#owner;
  }

  /** The owner of the backend that was attached last. Throws unless the session `isAttached`. */
  get owner(): Owner {
    if (!this.#owner) throw new Error('The session has not been attached to a backend.');
    return this.#owner;
  }

  get backend(): PinnedBackend {
    return this.#backend ?? this.owner.backend;
  }

  get device(): Device {
    return this.#owner?.device ?? plainDevice();
  }

  /** Waits for the app's backend to start, and for an earlier `restore` to let go of it. */
  async appBackend(engine: Engine): Promise<PinnedBackend> {
    await this.lifetime.race(this.epoch.restoring);
    return this.lifetime.race(PinnedBackend.whenReady(engine));
  }

  /** Works on this backend from now on, and defers its compiling until the session closes. */
  attach(backend: PinnedBackend, ownShaders: boolean): void {
    const { lifetime, warnings } = this;
    lifetime.check();
    if (!this.#owner) lifetime.atEnd(this.recorder.watch(backend.engine));
    const owner = (this.#owner = Owner.of(backend));
    this.#backend = backend;
    const device = owner.takeOver(this.turn, ownShaders);
    if (this.#owners.has(owner)) return;
    this.#owners.add(owner);
    owner.calls.lateWarnings = warnings;
    lifetime.atEnd(owner.calls.join(this.#callOn(device)), device.guard());
    if (device.limitation) warnings.add(device.limitation.code, device.limitation.message);
    if (device.language) lifetime.atEnd(this.interrupter.watchReads(backend.instance, device));
  }

  /** Waits until every backend has run what it was given. */
  async drained(): Promise<void> {
    await this.lifetime.race(Promise.all([...this.#owners].map(({ device }) => device.drained())));
    this.lifetime.check();
  }

  /** Stops whatever is still feeding the backends, and takes the call's hooks off. */
  async close(): Promise<void> {
    const busy = [...this.#owners].filter(({ device }) => device.backlog);
    const drained = Promise.all(busy.map(({ device }) => device.drained()));
    this.lifetime.end();
    if (busy.length) await within(WIND_DOWN_MS, drained);
  }

  #callOn(device: Device): Call {
    const { recorder, warnings } = this;
    return {
      eager: this.#eager,
      used: (use) => recorder.used(device, use),
      compiled: (source) => this.compiled.add(source),
      refused: () => this.refusals++,
      advanced: () => this.pacer.advanced(),
      interruptIfCompiling: () => this.interrupter.interruptIfCompiling(device),
      fail: (error) => this.lifetime.fail(error),
      warn: (code, message) => warnings.add(code, message),
      blocked: (cause, isInStep) => {
        const place = recorder.kernel ? `In ${recorder.kernel}: ` : '';
        const kind = isInStep ? 'step' : this.interrupter.isRepeating ? 'repeatable' : 'function';
        const message = `${place}${cause} made the page wait for shaders to compile.`;
        warnings.add('SYNC_READ', `${message} ${ADVICE[kind]}`);
      },
    };
  }
}
