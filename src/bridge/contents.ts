import { valuesOn, type Values } from '../../warmup/tfjs/cpu-backends.js';
import type { Backend, Tensor } from '../../warmup/tfjs/engine.js';

/** WebGL holds an int32 in a float32, which represents every integer up to this one exactly. */
export const MAX_INTEGER = 2 ** 24;
/**
 * The largest magnitude of each dtype on which the backends agree. A product of two floats of 2^50
 * is far below float32's limit of 2^128, which leaves room to sum such products. 2^50 is also below
 * 1e20, the value from which WebGL's reductions start.
 */
const LIMITS: Record<string, number> = { float32: 2 ** 50, int32: MAX_INTEGER, bool: 1 };

/**
 * Inspects the values of tensors on one fallback backend. The bridge needs to, because backends
 * disagree on NaN, infinities and huge values.
 */
export class Contents {
  readonly #backend: Backend;
  readonly #largest = new WeakMap<object, number>();
  readonly #shapes = new WeakMap<object, string>();

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  values(tensor: Tensor): Values {
    return valuesOn(this.#backend, tensor);
  }

  /** The largest magnitude, or NaN if there is a NaN. */
  largest(tensor: Tensor): number {
    const largest = this.#largest.get(tensor.dataId) ?? largestOf(this.values(tensor));
    this.#largest.set(tensor.dataId, largest);
    return largest;
  }

  /** True if the tensor has no NaN, no infinity and no value past its dtype's limit. */
  isOrdinary(tensor: Tensor): boolean {
    return this.largest(tensor) <= LIMITS[tensor.dtype];
  }

  /** True if the last two dimensions are the same as at the first call for this `dataId`. */
  keepsShape({ dataId, shape }: Tensor): boolean {
    const sides = `${shape.slice(-2)}`;
    if (!this.#shapes.has(dataId)) this.#shapes.set(dataId, sides);
    return this.#shapes.get(dataId) === sides;
  }
}

function largestOf(values: Values): number {
  if (!(values instanceof Float32Array)) {
    let largest = 0;
    for (let i = 0; i < values.length; i++) largest = Math.max(largest, Math.abs(values[i]));
    return largest;
  }
  const bits = largestBits(new Int32Array(values.buffer, values.byteOffset, values.length));
  return new Float32Array(Int32Array.of(bits).buffer)[0];
}

/**
 * Finds the bits of the largest magnitude. Without their signs, floats sort as their bits do, with
 * NaN highest. So one integer comparison per value is enough, which matters because this scans the
 * activations of every inference.
 */
function largestBits(bits: Int32Array): number {
  let largest = 0;
  for (let i = 0; i < bits.length; i++) {
    const magnitude = bits[i] & 0x7fffffff;
    if (magnitude > largest) largest = magnitude;
  }
  return largest;
}
