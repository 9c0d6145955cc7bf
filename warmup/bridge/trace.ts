import { isTensor, type KernelCall, type Tensor } from '../tfjs/engine.js';
import { sizeOf } from '../util/shapes.js';

/** Bounds the memory of a trace, for an app that never stops. */
const MAX_STEPS = 8192;
const MAX_SEEN = 65_536;
/** TF.js keeps ops on smaller tensors on the CPU. A larger one that we did not make may be a weight. */
const SMALLEST_WEIGHT = 128;

/** A kernel that the app ran, or with no kernel, its read of a tensor. */
export interface TraceStep {
  kernel?: Omit<KernelCall, 'inputs'>;
  /** By name, or by index for a list. The tensors may have been disposed since. */
  inputs: Record<string, Tensor | undefined>;
  isList: boolean;
  outputs: Tensor[];
  /** Whether the GPU has yet to see a step like it. */
  isNew: boolean;
}

export const tensorsIn = ({ inputs }: TraceStep): Tensor[] =>
  Object.values(inputs).filter(isTensor);

/** What the app has run on the CPU, for the GPU to learn from. */
export class Trace {
  readonly #seen = new Set<string>();
  /** The kernel that made each tensor, which decides how the GPU would have laid it out. */
  readonly #makers = new WeakMap<Tensor, string>();
  /** The latest tensor on each piece of data, since a read names only the data. */
  readonly #tensors = new WeakMap<object, Tensor>();
  #steps: TraceStep[] = [];

  ran({ kernelName, inputs, attrs }: KernelCall, outputs: Tensor[]): void {
    // An image is of no use later, and the output tells its size.
    const tensors = Object.entries(inputs).filter(([, input]) => isTensor(input));
    this.#add({
      kernel: { kernelName, attrs },
      inputs: Object.fromEntries(tensors) as TraceStep['inputs'],
      isList: Array.isArray(inputs),
      outputs,
    });
    for (const output of outputs) {
      this.#makers.set(output, kernelName);
      this.#tensors.set(output.dataId, output);
    }
  }

  read(dataId: object): void {
    const x = this.#tensors.get(dataId);
    if (x) this.#add({ inputs: { x }, isList: false, outputs: [] });
  }

  /** Gives the new steps so far, with those that made their inputs, and forgets all. */
  take(): TraceStep[] {
    return withoutRepeats(this.#steps.splice(0));
  }

  #add(step: Omit<TraceStep, 'isNew'>): void {
    const signature = this.#signatureOf(step);
    const isNew = !this.#seen.has(signature);
    if (isNew && this.#steps.length >= MAX_STEPS) this.#steps = withoutRepeats(this.#steps);
    if (this.#steps.length >= MAX_STEPS) return;
    if (this.#seen.size >= MAX_SEEN) this.#seen.clear();
    this.#seen.add(signature);
    this.#steps.push({ ...step, isNew });
  }

  #signatureOf({ kernel, inputs, outputs }: Omit<TraceStep, 'isNew'>): string {
    // Each weight has to be uploaded, so one of the same shape as another is still new.
    const origin = (x: Tensor): string | number =>
      this.#makers.get(x) ?? (sizeOf(x.shape) < SMALLEST_WEIGHT ? '' : x.id);
    const described = Object.values(inputs).map((x) => `${x!.shape}:${x!.dtype}:${origin(x!)}`);
    // A list of values, as in `Fill`, is no part of a shader.
    const attrs = JSON.stringify(kernel?.attrs, (_, value) =>
      ArrayBuffer.isView(value) ? 0 : value,
    );
    return `${kernel?.kernelName}|${attrs}|${described.join('|')}|${outputs[0]?.shape}`;
  }
}

function withoutRepeats(steps: TraceStep[]): TraceStep[] {
  const needed = new Set<Tensor>();
  const kept: TraceStep[] = [];
  for (const step of [...steps].reverse()) {
    if (!step.isNew && !step.outputs.some((output) => needed.has(output))) continue;
    for (const input of tensorsIn(step)) needed.add(input);
    kept.push(step);
  }
  return kept.reverse();
}
