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

/** WebGL has no shaders for more. */
const MAX_RANK = 6;

/** A backend on the CPU, and the calls that it is proven right on. */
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

  /** Copies a tensor's values here, before an upload makes them hard to get. */
  copy(tensor: Tensor): void {
    this.#mirrors.ensure(tensor);
  }

  /** Gives nothing unless this backend is proven right on such a call. */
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

  #isFit(tensor: Tensor, mayBeWild: boolean): boolean {
    const { shape, dtype } = tensor;
    if (!sizeOf(shape) || shape.length > MAX_RANK) return false;
    return (mayBeWild && dtype === 'float32') || this.#contents.isOrdinary(tensor);
  }
}
