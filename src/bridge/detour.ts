import type { Device } from '../../warmup/device.js';
import type { Owner } from '../../warmup/owner/owner.js';
import {
  inputsOf,
  onNewTensor,
  type KernelCall,
  type KernelResult,
  type Tensor,
} from '../../warmup/tfjs/engine.js';
import { interceptKernels, interceptReads } from '../../warmup/tfjs/intercept.js';
import { uploadLate } from '../../warmup/tfjs/late-uploads.js';
import type { PinnedBackend } from '../../warmup/tfjs/pinned-backend.js';
import { hasOwnDtype, onDataFreed, ownerOf } from '../../warmup/tfjs/mirrors.js';
import { hook, undoAll, undoingAfter, type Undo } from '../../warmup/util/hook.js';
import { now } from '../../warmup/util/scheduler.js';
import { sizeOf } from '../../warmup/util/shapes.js';
import { Fallback, type Trusted } from './fallback.js';
import { fromPixels } from './pixels.js';
import { Share } from './share.js';
import { Trace } from './trace.js';

/** The state that all `bridge` calls on one GPU backend share. */
interface Shared {
  detour?: Detour;
  /** The ids of the data that would be on the GPU if no fallback had answered. */
  lateUploads: WeakSet<object>;
}

/**
 * About 33 million multiplications, a rough bound on what the plain JavaScript backend should take
 * on. A larger product could block the thread for longer than compiling its shader would.
 */
const LONG_PRODUCT = 2 ** 25;

/** True for a convolution or a matrix product so large that only the first fallback may try it. */
function isLongProduct({ inputs: { a, b, x = a, filter = b }, kernelName }: KernelCall): boolean {
  if (!x || !filter || !/Conv|MatMul/.test(kernelName)) return false;
  return (sizeOf(x.shape!) * sizeOf(filter.shape!)) / filter.shape!.at(-2)! > LONG_PRODUCT;
}

/**
 * Sends the app's kernels to backends on the CPU while its GPU backend stays the active one. All
 * `bridge` calls on one GPU backend share a detour, and the last call to leave hands over to the
 * GPU.
 */
export class Detour {
  readonly trace = new Trace();
  readonly #gpu: PinnedBackend;
  readonly #device: Device;
  /** The fallbacks, in the order in which they are tried. */
  readonly #fallbacks: Fallback[];
  /** The ids of the live data that the fallbacks have made. */
  readonly #made = new Set<object>();
  readonly #shared: Shared;
  readonly #share = new Share();
  readonly #hooks: Undo[];
  readonly #whenAllLeft: (() => void)[] = [];
  #bridges = 0;
  #isGpuBroken = false;
  /**
   * The clones that TF.js saves for a gradient. It is set only while a kernel of the app's is
   * running.
   */
  #clones?: [original: Tensor, clone: Tensor][];

  private constructor({ backend: gpu, device }: Owner, shared: Shared, trusted: Trusted[]) {
    const fallbacks = trusted.map(({ backend }) => backend);
    const { engine, instance } = gpu;
    this.#gpu = gpu;
    this.#device = device;
    this.#fallbacks = trusted.map((each) => new Fallback(each));
    this.#shared = shared;
    const traced = <T>(original: (dataId: object) => T, dataId: object): T => {
      if (this.#bridges && gpu.isTheApps && !this.#clones) this.trace.read(dataId);
      return original(dataId);
    };
    this.#hooks = [
      ...this.#fallbacks.map((fallback) => () => fallback.close()),
      interceptKernels(engine, 'bridge', (call, run) => {
        if (this.#takes(call)) return this.#answer(call, run);
        const result = run();
        if (call.kernelName === 'Identity') {
          this.#clones?.push([inputsOf(call)[0], result as Tensor]);
        }
        return result;
      }),
      onNewTensor(engine, ({ dataId }) => {
        const owner = ownerOf(engine, dataId);
        const isOurs = fallbacks.some((fallback) => fallback.instance === owner);
        if (isOurs && gpu.isAnyRunning) this.#made.add(dataId);
      }),
      onDataFreed(engine, (dataId) => this.#made.delete(dataId)),
      hook(engine, 'moveData', (original, backend, dataId) => {
        original(backend, dataId);
        if (backend === instance) this.#made.delete(dataId);
      }),
      // An app that looks for leaks counts the data of its active backend, so the fallbacks' data
      // is added to that count. Inside a kernel the caller is TF.js's own leak check, which would
      // take WASM's copies for leaks, so nothing is added there.
      hook(
        instance,
        'numDataIds',
        (original) => original() + (engine.state.kernelDepth ? 0 : this.#made.size),
      ),
      interceptReads(engine, 'bridge', {
        read: async (original, dataId) => {
          const turn = gpu.isTheApps && shared.lateUploads.has(dataId) && this.#share.turn();
          return (await Promise.all([traced(original, dataId), turn]))[0];
        },
        readSync: traced,
      }),
      ...[instance, ...fallbacks.map((fallback) => fallback.instance)].map((backend) =>
        hook(backend, 'dispose', (original) => {
          this.#handOver();
          original();
        }),
      ),
    ];
  }

  /** Joins the owner's detour, or starts a detour through these fallbacks if there is none. */
  static join(owner: Owner, fallbacks: Trusted[]): Detour {
    const shared = Detour.#sharedOn(owner);
    const detour = (shared.detour ??= new Detour(owner, shared, fallbacks));
    if (!detour.#bridges++) detour.#isGpuBroken = false;
    return detour;
  }

  /**
   * True if another `bridge` call is using this backend's detour. A caller that has joined passes
   * `joined`.
   */
  static hasOthers(owner: Owner, joined?: Detour): boolean {
    const { detour } = Detour.#sharedOn(owner);
    return !!detour && detour.#bridges > (joined ? 1 : 0);
  }

  static #sharedOn(owner: Owner): Shared {
    return owner.slot(Detour, () => {
      const shared: Shared = { lateUploads: new WeakSet() };
      if (!owner.device.language) return shared;
      owner.atEnd(uploadLate(owner.backend, shared.lateUploads), () => {
        if (shared.detour) shared.detour.#handOver();
      });
      return shared;
    });
  }

  /** The name of the backend that is tried first. */
  get via(): string {
    return this.#fallbacks[0].backend.name;
  }

  /** Resolves once the reads that the app has begun have had their turn. */
  untilRead(): Promise<void> | undefined {
    return this.#share.waiting;
  }

  /**
   * Prepares a tensor of the app's for use on the GPU. It mirrors the values on the first fallback,
   * which may need them later, unless that would take a download.
   */
  keepCopy(tensor: Tensor): void {
    if (!this.#isOn || !/32|bool/.test(tensor.dtype)) return;
    this.#bringHome(tensor.dataId);
    if (!this.#device.mustDownload(tensor.dataId)) {
      this.#gpu.run(() => this.#fallbacks[0].copy(tensor));
    }
  }

  /**
   * Ends one call's use of the detour, and resolves once every call has left. The GPU answers from
   * then on, unless it is broken.
   */
  leave(isGpuBroken: boolean): Promise<void> {
    const allLeft = new Promise<void>((resolve) => this.#whenAllLeft.push(resolve));
    this.#isGpuBroken ||= isGpuBroken;
    if (--this.#bridges) return allLeft;
    this.trace.take();
    if (!this.#isGpuBroken) this.#handOver();
    for (const resolve of this.#whenAllLeft.splice(0)) resolve();
    return allLeft;
  }

  get #isOn(): boolean {
    return this.#shared.detour === this;
  }

  /**
   * True if the detour should handle this call. It leaves alone the kernels that a warm-up or a
   * fallback runs, and complex tensors, which TF.js cannot move between backends.
   */
  #takes(call: KernelCall): boolean {
    const { engine } = this.#gpu;
    if (!this.#gpu.isTheApps) return false;
    // Ragged kernels have lists among their inputs, and WebGL computes them on the CPU anyway.
    if (Object.values(call.inputs).some(Array.isArray)) return false;
    if (
      call.kernelName === 'Complex' ||
      (call.attrs as { dtype?: string })?.dtype === 'complex64'
    ) {
      return false;
    }
    return inputsOf(call).every((x) => x.dtype !== 'complex64' && hasOwnDtype(engine, x));
  }

  /**
   * Runs a kernel of the app's on a fallback, or failing that on the GPU, and adds it to the trace.
   */
  #answer(call: KernelCall, run: () => KernelResult): KernelResult {
    const start = now();
    const clones: [Tensor, Tensor][] = (this.#clones = []);
    const result = undoingAfter(
      [() => (this.#clones = undefined)],
      () => this.#onCpu(call, run) ?? this.#onGpu(call, run),
    );
    // `Draw` stays out of the trace, or the rehearsal would draw on the app's canvas again.
    if (this.#bridges && call.kernelName !== 'Draw') {
      const isNew = this.trace.ran(call, [result].flat());
      for (const pair of clones) this.trace.cloned(...pair);
      this.#share.worked(now() - start, isNew);
    }
    return result;
  }

  #onCpu(call: KernelCall, run: () => KernelResult): KernelResult | undefined {
    if (call.kernelName === 'Identity') return this.#clone(call, run);
    let result: KernelResult | undefined;
    if (call.kernelName === 'FromPixels') result = this.#fromPixels(call);
    const fallbacks = isLongProduct(call) ? this.#fallbacks.slice(0, 1) : this.#fallbacks;
    for (const fallback of fallbacks) result ??= fallback.tryKernel(call, run);
    if (!result) return;
    for (const { dataId } of [inputsOf(call), result].flat()) this.#shared.lateUploads.add(dataId);
    return result;
  }

  #onGpu(call: KernelCall, run: () => KernelResult): KernelResult {
    for (const input of inputsOf(call)) this.keepCopy(input);
    // Any kernels that this kernel calls must run on the GPU too.
    return this.#gpu.run(run);
  }

  /**
   * Runs `Identity` with the GPU backend's kernel, wherever the data is. That kernel shares its
   * input's data, which gradients rely on, whereas WASM's kernel makes a copy.
   */
  #clone(call: KernelCall, run: () => KernelResult): KernelResult {
    const { engine, instance } = this.#gpu;
    const owner = ownerOf(engine, inputsOf(call)[0].dataId)!;
    const toOwner = hook(instance, 'incRef', (original, dataId) =>
      owner === instance ? original(dataId) : owner.incRef(dataId),
    );
    return undoingAfter([toOwner], () => this.#gpu.run(run));
  }

  #fromPixels(call: KernelCall): Tensor | undefined {
    try {
      return this.#fallbacks[0].backend.run(() => fromPixels(this.#gpu.engine, call));
    } catch {
      // The GPU's kernel says what is wrong with the image.
      return undefined;
    }
  }

  /** Gives data that a fallback made to the GPU's backend, which uploads it at its next use. */
  #bringHome(dataId: object): void {
    const { engine, instance } = this.#gpu;
    if (!this.#made.delete(dataId) || ownerOf(engine, dataId) === instance) return;
    this.#gpu.run(() => engine.moveData(instance, dataId));
  }

  /**
   * Ends the detour: removes its hooks, frees the mirrors, and moves the fallbacks' results to the
   * GPU backend.
   */
  #handOver(): void {
    if (!this.#isOn) return;
    this.#shared.detour = undefined;
    undoAll(this.#hooks);
    for (const dataId of this.#made) this.#bringHome(dataId);
  }
}
