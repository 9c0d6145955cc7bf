import type { Op } from '../cache/manifest.js';
import type { Attempt } from './attempt.js';
import { compileWindow, plainDevice, type Client, type Device, type ProgramUse } from './device.js';
import { messageOf, WarmupError, type Warning, type WarningCode } from './error.js';
import { hook, undoAll, type Undo } from './util/hook.js';
import { Journal } from './journal.js';
import { progressReporter, type Progress } from './progress.js';
import { giveWay, now, SLICE_MS, sleep } from './util/scheduler.js';
import { activeDevice } from './tfjs/devices.js';
import {
  aroundKernels,
  onNewTensor,
  opOf,
  type Backend,
  type Engine,
  type KernelCall,
  type Tensor,
} from './tfjs/engine.js';

/** How long a failed call waits for its queued work, so that it usually leaves nothing running. */
const WIND_DOWN_MS = 500;
/** `setTimeout` takes a longer delay for zero. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface SessionOptions {
  priority?: 'idle' | 'eager';
  signal?: AbortSignal;
  timeoutMs?: number;
  onProgress?: (progress: Progress) => void;
}

/** One call of `warmup` or `prewarm`: its hooks, its findings, and the ways in which it can end. */
export class Session implements Client {
  readonly eager: boolean;
  readonly warnings: Warning[] = [];
  readonly journal = new Journal();
  readonly progress = progressReporter((event) => this.callBack(this.options.onProgress, event));
  engine!: Engine;
  device: Device = plainDevice();
  /** Where ops and programs are written down, while the code that is running is taken for ours. */
  recording?: Journal;
  /** Set while the code that is running may be broken off. */
  attempt?: Attempt;
  onKernel?: (call: KernelCall, op: Op) => void;
  onAdvance?: () => void;
  /** Told of each asynchronous read; gives the promise that the reader gets. */
  onRead?: (read: Promise<unknown>) => Promise<unknown>;
  private error?: WarmupError;
  private backend?: Backend;
  private generic = false;
  private kernel?: string;
  private sliceStart = now();
  private readonly devices = new Set<Device>();
  private readonly hooks: Undo[] = [];
  private readonly racers = new Set<(error: WarmupError) => void>();
  private waiters: (() => void)[] = [];

  constructor(private readonly options: SessionOptions) {
    const { priority, signal, timeoutMs = Infinity } = options;
    this.eager = priority === 'eager';
    const abort = (): void =>
      this.fail(new WarmupError('ABORTED', 'The warm-up was aborted.', signal!.reason));
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    this.hooks.push(() => signal?.removeEventListener('abort', abort));
    if (timeoutMs > LONGEST_TIMER_MS) return;
    const message = `The warm-up took longer than timeoutMs (${timeoutMs}). Raise it, or warm less.`;
    const timer = setTimeout(() => this.fail(new WarmupError('TIMEOUT', message)), timeoutMs);
    this.hooks.push(() => clearTimeout(timer));
  }

  get breakable(): boolean {
    return !!this.attempt?.breakable;
  }

  get sketching(): boolean {
    return !!this.attempt?.sketching;
  }

  /** Starts to watch the engine and to defer its backend's compiling. */
  attach(engine: Engine, generic: boolean): void {
    this.generic = generic;
    this.engine = engine;
    this.followBackend();
    this.hooks.push(
      onNewTensor(engine, (tensor) => this.attempt?.tensors.push(tensor)),
      aroundKernels(engine, (call, run) => this.runKernel(call, run)),
    );
    this.check();
  }

  /** Stops whatever is still feeding the device, and takes the hooks off. */
  async close(): Promise<void> {
    this.fail(new WarmupError('ABORTED', 'The warm-up is over.'));
    const backlogs = [...this.devices].filter((device) => device.backlog);
    const drained = Promise.all(backlogs.map((device) => device.drained()));
    undoAll(this.hooks);
    if (backlogs.length) await Promise.race([drained, sleep(WIND_DOWN_MS)]);
  }

  /** Throws if the session has been aborted, has timed out or has failed. */
  check(): void {
    if (this.error) throw this.error;
  }

  /** Waits for `promise`, or for the session to fail. */
  race<T>(promise: T | PromiseLike<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.error) reject(this.error);
      this.racers.add(reject);
      void Promise.resolve(promise)
        .then(resolve, reject)
        .then(() => this.racers.delete(reject));
    });
  }

  /** Waits until more work may be fed: the backlog is short, and the page has had its turn. */
  async pace(): Promise<void> {
    this.check();
    const crowded = (): boolean => this.device.backlog >= compileWindow();
    if (!crowded() && now() - this.sliceStart < SLICE_MS) return;
    this.onAdvance?.();
    while (crowded()) await this.race(new Promise<void>((resolve) => this.waiters.push(resolve)));
    await this.race(giveWay(this.eager));
    this.check();
    this.sliceStart = now();
  }

  async drained(): Promise<void> {
    await this.race(Promise.all([...this.devices].map((device) => device.drained())));
    this.check();
  }

  /** Calls the app's callback, whose failure is not the warm-up's. */
  callBack<T>(callback: ((event: T) => void) | undefined, event: T): void {
    try {
      callback?.(event);
    } catch (error) {
      this.warn('CALLBACK_FAILED', `onProgress threw: ${messageOf(error)}`);
    }
  }

  breakOff(wait: Promise<unknown>): never {
    return this.attempt!.breakOff(wait);
  }

  used(use: ProgramUse): void {
    // What an asynchronous node runs after its first `await` cannot be told from the app's work.
    const journal = this.recording ?? (this.device.has(use.source) ? undefined : this.journal);
    journal?.addProgram(use, this.kernel);
  }

  compiled(source: string): void {
    this.journal.compiled.add(source);
  }

  advanced(): void {
    this.onAdvance?.();
    for (const wake of this.waiters.splice(0)) wake();
  }

  warn(code: WarningCode, message: string): void {
    if (this.warnings.some((warning) => warning.code === code)) return;
    const inKernel = code === 'SYNC_READ' && this.kernel;
    this.warnings.push({ code, message: inKernel ? `In ${inKernel}: ${message}` : message });
  }

  fail(error: WarmupError): void {
    this.error ??= error;
    for (const reject of this.racers) reject(this.error);
  }

  private runKernel(call: KernelCall, run: () => Tensor[]): void {
    this.followBackend();
    const outer = this.kernel;
    this.kernel ??= call.kernel;
    try {
      const outputs = run();
      if (outer || !this.recording) return;
      const op = opOf(call, outputs);
      this.recording.addOp(op);
      this.onKernel?.(call, op);
    } finally {
      this.kernel = outer;
    }
  }

  /** A function may set another backend at any time. */
  private followBackend(): void {
    const { backend } = this.engine;
    if (backend === this.backend) return;
    this.backend = backend;
    const device = (this.device = activeDevice(this.engine, this.generic));
    if (this.devices.has(device)) return;
    this.devices.add(device);
    this.hooks.push(device.join(this));
    if (!device.language) return;
    this.hooks.push(
      hook(backend, 'read', (original, dataId) => {
        if (this.attempt && device.mustDownload(dataId)) this.attempt.sketching = false;
        const read = original(dataId);
        return this.onRead?.(read) ?? read;
      }),
      // At its entry `readSync` has made nothing yet, so breaking off there leaks nothing.
      hook(backend, 'readSync', (original, dataId) => {
        if (this.breakable && device.mustDownload(dataId)) {
          // Starting the same read asynchronously shows whether it too needs a new program.
          const read = backend.read(dataId).catch(() => {});
          if (device.backlog || this.attempt!.anyDownload) this.breakOff(read);
        }
        return original(dataId);
      }),
    );
  }
}
