import {
  aroundKernels,
  inputsOf,
  onNewTensor,
  type Backend,
  type KernelCall,
  type KernelResult,
  type Tensor,
} from '../tfjs/engine.js';
import { PinnedBackend } from '../tfjs/pinned-backend.js';
import { hasOwnDtype, onDataFreed, ownerOf } from '../tfjs/twins.js';
import { hook, undoAll, type Undo } from '../util/hook.js';
import { Helper } from './helper.js';
import { fromPixels } from './pixels.js';
import { Trace } from './trace.js';

const detours = new WeakMap<Backend, Detour>();

/**
 * Sends the app's kernels to backends on the CPU while its GPU backend stays the active one. All
 * the bridges over one GPU backend share it, and the last one to leave hands over.
 */
export class Detour {
  readonly trace = new Trace();
  readonly #gpu: PinnedBackend;
  /** In the order in which they are tried. */
  readonly #helpers: Helper[];
  /** The live data that a helper made. */
  readonly #made = new Set<object>();
  readonly #hooks: Undo[];
  readonly #whenAllLeft: (() => void)[] = [];
  #bridges = 0;
  #isGpuBroken = false;

  private constructor(gpu: PinnedBackend, helpers: PinnedBackend[]) {
    const { engine, instance } = gpu;
    this.#gpu = gpu;
    this.#helpers = helpers.map((backend) => new Helper(backend));
    const traced = <T>(original: (dataId: object) => T, dataId: object): T => {
      if (this.#bridges && this.#made.has(dataId)) this.trace.read(dataId);
      return original(dataId);
    };
    this.#hooks = [
      ...this.#helpers.map((helper) => () => helper.close()),
      aroundKernels(engine, (call, run) => (this.#takes(call) ? this.#answer(call, run) : run())),
      onNewTensor(engine, ({ dataId }) => {
        const owner = ownerOf(engine, dataId);
        const isOurs = helpers.some((helper) => helper.instance === owner);
        if (isOurs && PinnedBackend.isAnyRunning) this.#made.add(dataId);
      }),
      onDataFreed(engine, (dataId) => this.#made.delete(dataId)),
      hook(engine, 'moveData', (original, backend, dataId) => {
        original(backend, dataId);
        if (backend === instance) this.#made.delete(dataId);
      }),
      // An app that looks for leaks counts the data of its active backend. Within a kernel it is
      // TF.js's own check that counts, which would take WASM's copies for leaks.
      hook(
        instance,
        'numDataIds',
        (original) => original() + (engine.state.kernelDepth ? 0 : this.#made.size),
      ),
      hook(engine, 'read', (original, dataId) => traced(original, dataId)),
      hook(engine, 'readSync', (original, dataId) => traced(original, dataId)),
      ...this.#uploadForTheApp(),
      ...[instance, ...helpers.map((helper) => helper.instance)].map((backend) =>
        hook(backend, 'dispose', (original) => {
          this.#handOver();
          original();
        }),
      ),
    ];
  }

  /** Joins the detour that is there, or starts one through these helpers. */
  static join(gpu: PinnedBackend, helpers: PinnedBackend[]): Detour {
    const detour = detours.get(gpu.instance) ?? new Detour(gpu, helpers);
    detours.set(gpu.instance, detour);
    if (!detour.#bridges++) detour.#isGpuBroken = false;
    return detour;
  }

  /** The name of the backend that is tried first. */
  get via(): string {
    return this.#helpers[0].backend.name;
  }

  get isShared(): boolean {
    return this.#bridges > 1;
  }

  /** To call before the GPU uploads a tensor of the app's, whose values the helper may need later. */
  keepCopy(tensor: Tensor): void {
    if (!this.#isOn || tensor.dtype === 'complex64') return;
    this.#bringHome(tensor.dataId);
    this.#helpers[0].copy(tensor);
  }

  /** Resolves once no bridge is left. The GPU answers from then on, unless it has been broken. */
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
    return detours.get(this.#gpu.instance) === this;
  }

  /** Not the work of a warm-up or a helper, nor anything complex, which TF.js cannot move. */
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

  #answer(call: KernelCall, run: () => KernelResult): KernelResult {
    let result: KernelResult | undefined;
    if (call.kernelName === 'FromPixels') result = this.#fromPixels(call);
    for (const helper of this.#helpers) result ??= helper.tryKernel(call, run);
    if (!result) {
      for (const input of inputsOf(call)) this.keepCopy(input);
      // The kernels that this one runs in its turn belong on the GPU too.
      return this.#gpu.run(run);
    }
    // Drawing on the app's canvas is not to be done twice.
    if (this.#bridges && call.kernelName !== 'Draw') this.trace.ran(call, [result].flat());
    return result;
  }

  #fromPixels(call: KernelCall): Tensor | undefined {
    try {
      return this.#helpers[0].backend.run(() => fromPixels(this.#gpu.engine, call));
    } catch {
      // The GPU's kernel says what is wrong with the image.
      return undefined;
    }
  }

  /** `dataToGPU` is for a tensor that would have been on the GPU. */
  #uploadForTheApp(): Undo[] {
    const { engine, instance } = this.#gpu;
    if (!engine.readToGPU) return [];
    const hooked = hook(
      engine as Required<typeof engine>,
      'readToGPU',
      (original, dataId, options) => {
        if (this.#made.has(dataId)) {
          this.#bringHome(dataId);
          instance.uploadToGPU?.(dataId);
        }
        return original(dataId, options);
      },
    );
    return [hooked];
  }

  /** Gives data that a helper made to the GPU's backend, which uploads it at its next use. */
  #bringHome(dataId: object): void {
    const { engine, instance } = this.#gpu;
    // Once it is out of the set, the move's own read is not traced.
    if (!this.#made.delete(dataId) || ownerOf(engine, dataId) === instance) return;
    engine.moveData(instance, dataId);
  }

  #handOver(): void {
    if (!this.#isOn) return;
    detours.delete(this.#gpu.instance);
    undoAll(this.#hooks);
    for (const dataId of this.#made) this.#bringHome(dataId);
  }
}
