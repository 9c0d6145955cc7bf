import { isTensor, type KernelCall, type Tensor } from '../../warmup/tfjs/engine.js';
import { sizeOf } from '../../warmup/util/shapes.js';

/** Bounds the memory of a trace, for an app that never stops. */
const MAX_STEPS = 8192;
const MAX_SEEN = 65_536;
/** TF.js keeps ops on smaller tensors on the CPU. A larger one that we did not make may be a weight. */
const SMALLEST_WEIGHT = 128;

/** Some data in one shape. A variable passes through many, and several tensors may stand for one. */
export interface Value {
  /** It may have been disposed since. */
  tensor: Tensor;
  /** The kernel that made it, which decides how the GPU would have laid it out. */
  maker?: string;
}

/** A kernel that the app ran, or with no kernel, its read of a tensor. */
export interface TraceStep {
  kernel?: Omit<KernelCall, 'inputs'>;
  /** By name, or by index for a list. */
  inputs: Record<string, Value>;
  isList: boolean;
  outputs: Value[];
  /** Whether the GPU has yet to see a step like it. */
  isNew: boolean;
}

export const valuesIn = ({ inputs }: TraceStep): Value[] => Object.values(inputs);

/** What the app has run on the CPU, for the GPU to learn from. */
export class Trace {
  readonly #seen = new Set<string>();
  /** For each piece of data, its values, the latest first. */
  readonly #values = new WeakMap<object, Value[]>();
  #steps: TraceStep[] = [];

  /** Gives whether the step is new. */
  ran({ kernelName, inputs, attrs }: KernelCall, outputs: Tensor[]): boolean {
    // An image is of no use later, and the output tells its size.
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

  /** TF.js keeps a clone of what a gradient needs. On the GPU it would share its original's data. */
  cloned(original: Tensor, clone: Tensor): void {
    this.#values.set(clone.dataId, [this.#valueOf(original)]);
  }

  read(dataId: object): void {
    const [x] = this.#values.get(dataId) ?? [];
    if (x?.maker) this.#add({ inputs: { x }, isList: false, outputs: [] });
  }

  /** Gives the new steps so far, with those that made their inputs, and forgets all. */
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

  #signatureOf({ kernel, inputs, outputs }: Omit<TraceStep, 'isNew'>): string {
    // Each weight has to be uploaded, so one of the same shape as another is still new.
    const described = Object.values(inputs).map(
      ({ tensor: { shape, dtype, id }, maker }) =>
        `${shape}:${dtype}:${maker ?? (sizeOf(shape) < SMALLEST_WEIGHT ? '' : id)}`,
    );
    // A list of values, as in `Fill`, is no part of a shader.
    const attrs = JSON.stringify(kernel?.attrs, (_, value) =>
      ArrayBuffer.isView(value) ? 0 : value,
    );
    return `${kernel?.kernelName}|${attrs}|${described.join('|')}|${outputs[0]?.tensor.shape}`;
  }
}

const isAlike = (a: Tensor, b: Tensor): boolean =>
  `${a.shape}${a.dtype}` === `${b.shape}${b.dtype}`;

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
