import { inputsOf, type KernelCall, type KernelResult, type Tensor } from '../tfjs/engine.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import { freeingOnFailure, Twins } from '../tfjs/twins.js';

/**
 * Given a dtype that it lacks, many a WASM kernel only logs a line and leaves its output unwritten.
 * These take int32 as well as float32.
 */
const WASM_INT32_KERNELS =
  /^(Add|Sub|Multiply|FloorDiv|Maximum|Minimum|(Not)?Equal|(Less|Greater)(Equal)?|ArgMax|OneHot|Gather(V2|Nd)|PadV2|Transpose|ResizeBilinear|CropAndResize)$/;
/** These take bool too, or only move bytes. */
const WASM_ANY_KERNELS =
  /^(Cast|Identity|Reshape|ExpandDims|Slice|StridedSlice|SplitV|Concat|Pack|Unpack|Select|Logical.*)$/;

/** A backend on the CPU that answers in the GPU's place. */
export class Helper {
  readonly backend: PinnedBackend;
  readonly #twins: Twins;

  constructor(backend: PinnedBackend) {
    this.backend = backend;
    this.#twins = new Twins(backend.engine, backend.instance);
  }

  /** Copies a tensor's values here, before an upload makes them hard to get. */
  copy(tensor: Tensor): void {
    this.#twins.ensure(tensor);
  }

  /** Gives nothing if this backend lacks the kernel or refuses the call. */
  tryKernel(call: KernelCall, run: () => KernelResult): KernelResult | undefined {
    const { engine, instance, name } = this.backend;
    const inputs = inputsOf(call);
    if (name === 'wasm' && !suitsWasm(call, inputs)) return;
    try {
      for (const input of inputs) this.#twins.ensure(input);
      return this.backend.run(() => freeingOnFailure(engine, instance, run));
    } catch {
      // If the call itself is wrong, the GPU will say so in TF.js's usual words.
      return undefined;
    }
  }

  close(): void {
    this.#twins.close();
  }
}

interface Attrs {
  dtype: string;
  filterSize: number | number[];
  begin: number | number[];
  size?: number | number[];
}

const hasWindowOfOne = ({ filterSize }: Attrs): boolean =>
  [filterSize].flat().every((side) => side === 1);

/** The calls to which a WASM kernel would give a wrong answer, and no error. */
const WASM_MISTAKES: Record<string, ((attrs: Attrs, x: Tensor) => boolean) | undefined> = {
  // It only copies, which makes 0.5 false.
  Cast: ({ dtype }) => dtype === 'bool',
  // They leave their output unwritten.
  AvgPool: hasWindowOfOne,
  MaxPool: hasWindowOfOne,
  // It reads past the end of its input.
  Slice: ({ begin, size }, { shape }) =>
    [size ?? []].flat().some((count, axis) => ([begin].flat()[axis] ?? 0) + count > shape[axis]),
};

function suitsWasm({ kernelName, attrs }: KernelCall, inputs: Tensor[]): boolean {
  if (WASM_MISTAKES[kernelName]?.(attrs as Attrs, inputs[0])) return false;
  const dtypes = inputs.map(({ dtype }) => dtype);
  if (dtypes.every((dtype) => dtype === 'float32')) return true;
  if (dtypes.includes('string')) return false;
  return (
    WASM_ANY_KERNELS.test(kernelName) ||
    (!dtypes.includes('bool') && WASM_INT32_KERNELS.test(kernelName))
  );
}
