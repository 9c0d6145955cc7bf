import type { Inference } from './trial.js';

/**
 * Compares two inferences' outputs, and describes the first mismatch, if any. An element may be off
 * by `tolerance` times the largest finite magnitude in its reference output.
 */
export function difference(
  given: Inference['answers'],
  reference: Inference['answers'],
  tolerance: number,
): string | undefined {
  for (const [output, wanted] of reference.entries()) {
    const values = Array.from(wanted as ArrayLike<number>);
    const largest = values.reduce(
      (most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most),
      0,
    );
    const actual = given[output] as ArrayLike<number>;
    if (actual.length !== values.length) return `Output ${output} has another size.`;
    const at = values.findIndex(
      (x, i) => !Object.is(x, actual[i]) && !(Math.abs(x - actual[i]) <= tolerance * largest),
    );
    if (at >= 0) return `Output ${output}, element ${at}, is ${actual[at]} and not ${values[at]}.`;
  }
}
