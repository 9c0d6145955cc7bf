import {
  inputsOf,
  type KernelCall,
  type KernelResult,
  type Tensor,
} from '../../warmup/tfjs/engine.js';
import type { PinnedBackend } from '../../warmup/tfjs/pinned-backend.js';
import { freeingOnFailure, Mirrors } from '../../warmup/tfjs/mirrors.js';
import { sizeOf } from '../../warmup/util/shapes.js';
import { Contents } from './contents.js';
import type { Rule } from './proven.js';

/** TF.js's WebGL backend has no shaders for tensors of a higher rank. */
const MAX_RANK = 6;

/** A backend on the CPU, and by kernel name, the rules for the calls on which it matches WebGL. */
export interface Trusted {
  backend: PinnedBackend;
  rules: Map<string, Rule[]>;
}

/** A backend on the CPU that answers in the GPU's place. */
export class Fallback {
  readonly backend: PinnedBackend;
  readonly #rules: Trusted['rules'];
  readonly #mirrors: Mirrors;
  readonly #contents: Contents;

  constructor({ backend, rules }: Trusted) {
    this.backend = backend;
    this.#rules = rules;
    this.#mirrors = new Mirrors(backend.engine, backend.instance);
    this.#contents = new Contents(backend.instance);
  }

  /**
   * Mirrors a tensor on this backend now, since after an upload its values would need a download.
   */
  copy(tensor: Tensor): void {
    this.#mirrors.ensure(tensor);
  }

  /**
   * Runs the kernel on this backend. Returns undefined if no rule allows the call, if the kernel
   * throws, or if an output is not fit to use.
   */
  tryKernel(call: KernelCall, run: () => KernelResult): KernelResult | undefined {
    const { engine, instance } = this.backend;
    try {
      const rule = this.#rules.get(call.kernelName)?.find((each) => this.#meets(call, each));
      if (!rule) return;
      const result = this.backend.run(() => freeingOnFailure(engine, instance, run));
      const outputs = [result].flat();
      if (outputs.every((y) => this.#isFit(y, rule.wild === 'all'))) return result;
      for (const output of outputs) output.dispose();
    } catch {
      // If the call itself is wrong, the GPU will say so in TF.js's usual words.
    }
  }

  close(): void {
    this.#mirrors.close();
  }

  #meets(call: KernelCall, { dtypes = ['float32'], wild, when }: Rule): boolean {
    const inputs = inputsOf(call);
    if (!inputs.every(({ dtype }) => dtypes.includes(dtype))) return false;
    for (const input of inputs) this.#mirrors.ensure(input);
    return (
      inputs.every((x) => this.#isFit(x, !!wild)) &&
      (!when || !!when(call.inputs as never, (call.attrs ?? {}) as never, this.#contents))
    );
  }

  /**
   * True if the tensor is not empty, WebGL supports its rank, and its values are in the range in
   * which backends agree. With `allowsExtremes`, a float tensor may hold any values.
   */
  #isFit(tensor: Tensor, allowsExtremes: boolean): boolean {
    const { shape, dtype } = tensor;
    if (!sizeOf(shape) || shape.length > MAX_RANK) return false;
    return (allowsExtremes && dtype === 'float32') || this.#contents.isOrdinary(tensor);
  }
}
