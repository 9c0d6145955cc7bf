import { valuesOn, type Values } from '../../warmup/tfjs/cpu-backends.js';
import type { Backend, Tensor } from '../../warmup/tfjs/engine.js';

/** WebGL holds an int32 in a float, which is exact up to here. */
export const MAX_INTEGER = 2 ** 24;
/** No sum of products of such floats overflows, and WebGL's reductions start from 1e20. */
const LIMITS: Record<string, number> = { float32: 2 ** 50, int32: MAX_INTEGER, bool: 1 };

/** What the tensors on one backend hold. Backends part ways at NaN, infinities and huge values. */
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

  isOrdinary(tensor: Tensor): boolean {
    return this.largest(tensor) <= LIMITS[tensor.dtype];
  }

  /** Whether the data has the shape that it had when this was first asked. */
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

/** Without its sign, a float orders as its bits do, with NaN on top. This runs over every activation. */
function largestBits(bits: Int32Array): number {
  let largest = 0;
  for (let i = 0; i < bits.length; i++) {
    const magnitude = bits[i] & 0x7fffffff;
    if (magnitude > largest) largest = magnitude;
  }
  return largest;
}
