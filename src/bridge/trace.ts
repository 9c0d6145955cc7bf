import { isTensor, type KernelCall, type Tensor } from '../../warmup/tfjs/engine.js';
import { sizeOf } from '../../warmup/util/shapes.js';

/**
 * Bounds a trace's memory in an app that never stops. It leaves room for models of thousands of
 * ops.
 */
const MAX_STEPS = 8192;
/**
 * Bounds the set of signatures, at several full traces' worth. Clearing the set only makes some
 * steps count as new again.
 */
const MAX_SEEN = 65_536;
/**
 * By default, TF.js keeps ops on tensors of fewer values than this on the CPU. A larger tensor that
 * no traced kernel made may be a weight, which has to be uploaded.
 */
const SMALLEST_WEIGHT = 128;

/**
 * One piece of data in one shape and dtype. A variable has many values over time, and several
 * tensors may share a value.
 */
export interface Value {
  /** A tensor that held the value. The app may have disposed it since. */
  tensor: Tensor;
  /** The kernel that made the value, which decides how the GPU would have laid it out. */
  maker?: string;
}

/** A kernel call of the app's or, if `kernel` is absent, the app's read of a tensor. */
export interface TraceStep {
  kernel?: Omit<KernelCall, 'inputs'>;
  /** The inputs by name, or by index if the kernel takes a list. */
  inputs: Record<string, Value>;
  isList: boolean;
  outputs: Value[];
  /** True if no earlier step had the same signature. */
  isNew: boolean;
}

export const valuesIn = ({ inputs }: TraceStep): Value[] => Object.values(inputs);

/**
 * Records the kernels and reads of the app's during a bridge, so that the GPU can build their
 * programs.
 */
export class Trace {
  readonly #seen = new Set<string>();
  /** The values of each `dataId`, the latest first. */
  readonly #values = new WeakMap<object, Value[]>();
  #steps: TraceStep[] = [];

  /** Records a kernel call. Returns true if no step like it has been recorded before. */
  ran({ kernelName, inputs, attrs }: KernelCall, outputs: Tensor[]): boolean {
    // The image that `FromPixels` reads is not kept. Only its size matters, and the output has
    // that.
    const values = Object.entries(inputs).flatMap(([name, x]) =>
      isTensor(x) ? [[name, this.#valueOf(x)] as const] : [],
    );
    return this.#add({
      kernel: { kernelName, attrs },
      inputs: Object.fromEntries(values),
      isList: Array.isArray(inputs),
      outputs: outputs.map((tensor) => this.#note({ tensor, maker: kernelName })),
    });
  }

  /**
   * Records a clone that TF.js saved for a gradient. On the GPU, the clone would share its
   * original's data.
   */
  cloned(original: Tensor, clone: Tensor): void {
    this.#values.set(clone.dataId, [this.#valueOf(original)]);
  }

  read(dataId: object): void {
    const [x] = this.#values.get(dataId) ?? [];
    if (x?.maker) this.#add({ inputs: { x }, isList: false, outputs: [] });
  }

  /**
   * Returns the new steps, with the steps that made their inputs, and empties the list of steps.
   */
  take(): TraceStep[] {
    return withoutRepeats(this.#steps.splice(0));
  }

  #valueOf(tensor: Tensor): Value {
    const known = this.#values.get(tensor.dataId)?.find((value) => isAlike(value.tensor, tensor));
    return known ?? this.#note({ tensor });
  }

  #note(value: Value): Value {
    const { tensor } = value;
    const others = this.#values.get(tensor.dataId)?.filter((each) => !isAlike(each.tensor, tensor));
    this.#values.set(tensor.dataId, [value, ...(others ?? [])]);
    return value;
  }

  #add(step: Omit<TraceStep, 'isNew'>): boolean {
    const signature = this.#signatureOf(step);
    const isNew = !this.#seen.has(signature);
    if (isNew && this.#steps.length >= MAX_STEPS) this.#steps = withoutRepeats(this.#steps);
    if (this.#steps.length >= MAX_STEPS) return isNew;
    if (this.#seen.size >= MAX_SEEN) this.#seen.clear();
    this.#seen.add(signature);
    this.#steps.push({ ...step, isNew });
    return isNew;
  }

  /** Returns a text that is the same for two steps that need the same programs and uploads. */
  #signatureOf({ kernel, inputs, outputs }: Omit<TraceStep, 'isNew'>): string {
    // Each weight has to be uploaded, so its id is included: two weights of one shape make two
    // steps.
    const described = Object.values(inputs).map(
      ({ tensor: { shape, dtype, id }, maker }) =>
        `${shape}:${dtype}:${maker ?? (sizeOf(shape) < SMALLEST_WEIGHT ? '' : id)}`,
    );
    // A typed array among the attributes, as in `Fill`, does not affect the shader, so it is left
    // out.
    const attrs = JSON.stringify(kernel?.attrs, (_, value) =>
      ArrayBuffer.isView(value) ? 0 : value,
    );
    return `${kernel?.kernelName}|${attrs}|${described.join('|')}|${outputs[0]?.tensor.shape}`;
  }
}

const isAlike = (a: Tensor, b: Tensor): boolean =>
  `${a.shape}${a.dtype}` === `${b.shape}${b.dtype}`;

/** Keeps the new steps, and the steps that they depend on for their inputs. */
function withoutRepeats(steps: TraceStep[]): TraceStep[] {
  const needed = new Set<Value>();
  const kept: TraceStep[] = [];
  for (const step of [...steps].reverse()) {
    if (!step.isNew && !step.outputs.some((output) => needed.has(output))) continue;
    for (const input of valuesIn(step)) needed.add(input);
    kept.push(step);
  }
  return kept.reverse();
}
