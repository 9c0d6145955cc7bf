import { messageOf, shaderFailed, WarmupError } from '../../error.js';
import type { Calls } from '../../calls.js';
import { hook, type Undo } from '../../util/hook.js';
import type { Pipeline } from '../../webgpu/pipeline.js';
import { CommandQueue } from '../../webgpu/queue.js';
import { withFlags, type Engine } from '../engine.js';
import { interceptReads } from '../intercept.js';
import {
  mustDownload,
  submitEncoded,
  type Dispatch,
  type TensorInfo,
  type WebgpuBackend,
} from './backend.js';
import { Holds } from './holds.js';

const MAX_COMMANDS = 50_000;
const MAX_HELD_MB = 512;

/** A kernel, or the app, may change its arrays once the op has returned. */
function snapshot([program, output, inputs, uniforms]: Dispatch): Dispatch {
  const copy = ({ dataId, shape }: TensorInfo): TensorInfo => ({ dataId, shape: [...shape] });
  return [
    { ...program, outputShape: [...program.outputShape], dispatch: [...program.dispatch] },
    copy(output),
    inputs.map(copy),
    uniforms?.map(({ type, data }) => ({ type, data: Array.from(data) })),
  ];
}

/**
 * Holds back dispatches and reads, in order, from the first op whose pipeline is pending. Uploads
 * need no turn: TF.js writes only to free buffers, and those of queued work are not free.
 */
export class Deferral {
  /** Whether the app has ever made a call that could not wait for a pending pipeline. */
  hasBlocked = false;
  readonly #backend: WebgpuBackend;
  readonly #engine: Engine;
  readonly #calls: Calls;
  readonly #holds: Holds;
  readonly #queue: CommandQueue;
  /** Why some data holds no result. */
  readonly #faults = new WeakMap<object, WarmupError>();

  constructor(backend: WebgpuBackend, engine: Engine, calls: Calls) {
    this.#backend = backend;
    this.#engine = engine;
    this.#calls = calls;
    this.#holds = new Holds(backend, engine);
    this.#queue = new CommandQueue(() => this.#submit());
  }

  get isBusy(): boolean {
    return this.#queue.size > 0;
  }

  hooks(): Undo[] {
    const backend = this.#backend;
    return [
      interceptReads(backend, 'queue', {
        read: (original, dataId) => this.#read(original, dataId),
        readSync: (original, dataId) => {
          if (mustDownload(backend, dataId)) this.#complete(dataId, 'A synchronous read');
          return original(dataId);
        },
      }),
      hook(backend, 'readToGPU', (original, dataId) => {
        if (this.isBusy) this.#calls.interruptIfCompiling();
        this.#complete(dataId, 'dataToGPU()');
        return original(dataId);
      }),
      hook(backend, 'time', (original, work) => {
        this.flush('Timing');
        return original(work);
      }),
      // A move to another backend frees the buffer whatever its references.
      hook(backend, 'disposeData', (original, dataId, force) => {
        if (force && this.#holds.has(dataId)) this.flush('A move to another backend');
        return original(dataId, force);
      }),
      // The engine's check for leaks would blame a kernel for the temporaries that we hold.
      hook(backend, 'numDataIds', (original) => original() - this.#holds.orphans),
    ];
  }

  /** Whether the op uses something that will not be the same later. */
  #cannotWait([, output, inputs]: Dispatch): boolean {
    const { activeTimers, tensorMap } = this.#backend;
    const isTheApps = ({ dataId }: TensorInfo): unknown => tensorMap.get(dataId).external;
    return !!activeTimers || [output, ...inputs].some(isTheApps) || this.#readsVideo(inputs);
  }

  dispatch(dispatch: Dispatch, record: (...each: Dispatch) => void, pipeline?: Pipeline): void {
    if (!this.isBusy && !pipeline?.isPending) return this.#run(dispatch, record, pipeline);
    const [, output, inputs] = dispatch;
    if (this.#cannotWait(dispatch)) {
      if (this.#backend.tensorMap.get(output.dataId).external) this.#interruptDrawing(output);
      // A video's frame depends on no other op, so it may overtake them.
      const cause = 'An op on a video, a canvas or a buffer of the app';
      if (!this.#readsVideo(inputs)) this.flush(cause);
      if (pipeline?.isPending) this.#blocked(cause);
      pipeline?.createNow();
      return this.#run(dispatch, record, pipeline);
    }

    const copy = snapshot(dispatch);
    const release = this.#holds.take([output, ...inputs].map(({ dataId }) => dataId));
    const run = (): void => {
      try {
        this.#run(copy, record, pipeline);
      } catch (cause) {
        const error = new WarmupError('RUN_FAILED', `An op threw: ${messageOf(cause)}`, cause);
        this.#faults.set(output.dataId, error);
        this.#calls.fail(error);
      }
      release();
    };
    this.#queue.add({ pipeline, run });
    if (this.#queue.size > MAX_COMMANDS) this.flush(`A backlog of ${MAX_COMMANDS} ops`);
    if (this.#holds.bytes > MAX_HELD_MB * 2 ** 20) this.flush(`A backlog of ${MAX_HELD_MB} MB`);
  }

  async drained(): Promise<void> {
    await this.#queue.drained();
    this.#submit();
  }

  /** Runs the queue at once. If the GPU is gone, that drops the ops and rejects the reads. */
  flush(cause?: string): void {
    if (this.#queue.flush() && cause) this.#blocked(cause);
  }

  /** `browser.draw` frees its output, which is the canvas, only if its op returns. */
  #interruptDrawing({ dataId }: TensorInfo): void {
    try {
      this.#calls.interruptIfCompiling();
    } catch (interruption) {
      this.#backend.disposeData(dataId);
      throw interruption;
    }
  }

  /** The texture of a video's frame expires. */
  #readsVideo([input]: TensorInfo[]): boolean {
    const resource = input && this.#backend.tensorMap.get(input.dataId).resource;
    return String(resource) === '[object GPUExternalTexture]';
  }

  #run(dispatch: Dispatch, record: (...each: Dispatch) => void, pipeline?: Pipeline): void {
    const [program, output, inputs] = dispatch;
    let fault = this.#calls.error ?? (pipeline?.failure && shaderFailed(pipeline.failure.cause));
    for (const { dataId } of inputs) fault ??= this.#faults.get(dataId);
    if (fault) return void this.#faults.set(output.dataId, fault);
    if (pipeline) program.pipeline = pipeline.handle;
    record(...dispatch);
  }

  async #read(read: (dataId: object) => Promise<unknown>, dataId: object): Promise<unknown> {
    if (!this.isBusy || !mustDownload(this.#backend, dataId)) {
      this.#check(dataId);
      return read(dataId);
    }
    // The app may have turned TF.js's compile-only mode on since it asked.
    const download = async (): Promise<unknown> => {
      this.#check(dataId);
      return withFlags(this.#engine.ENV, { WEBGPU_ENGINE_COMPILE_ONLY: false }, () => read(dataId));
    };
    const release = this.#holds.take([dataId]);
    try {
      return await new Promise((resolve) => this.#queue.add({ run: () => resolve(download()) }));
    } finally {
      release();
    }
  }

  #complete(dataId: object, cause: string): void {
    this.flush(cause);
    this.#check(dataId);
  }

  #check(dataId: object): void {
    const fault = this.#calls.error ?? this.#faults.get(dataId);
    if (fault) throw fault;
  }

  #blocked(cause: string): void {
    this.hasBlocked = true;
    this.#calls.blocked(cause, false);
  }

  #submit(): void {
    if (!this.#calls.error) submitEncoded(this.#backend);
  }
}
