import type { Constants } from './constants.js';

/** Constant declarations, divisions, indices, words and numbers: a number is only seen whole. */
const TOKEN =
  /\bconst (\w+) (\w+) ?=([^;]*);|= index \/ (\d+);|\[\d+\]|[\d.]+e[+-]?\d+|[\w.]+|[{}]/g;

/** Below this an integer is taken for structure, such as the four lanes of a texel. */
const SMALLEST_SIZE = 5;

/** Where even a small integer is a size. */
const BEFORE_SIZE = /(-= \w+ \*|coords\.[xy] \*|(rows|cols) =|<) $/;

/** A short loop is better unrolled. */
const BEFORE_LOOP_BOUND = /for ?\([^)]*$/;

/** Where an integer must stay a constant, or is folded into float arithmetic. */
const BEFORE_CONSTANT = /(\+=|case|\b(float|vec\d)\() ?$/;

/** Matrix multiplication declares this and never reads it. Its one loop is over a size. */
const SHARED_DIMENSION = /const float sharedDimension = \d+\.0;(?![^]*sharedDimension)/;

/**
 * Replaces the sizes in a kernel's GLSL with uniforms of the same value, so that one program serves
 * every shape. A wrong guess at what is a size costs a program or some speed, never an answer.
 * Floats stay as they are: a compiler may round differently around a known float.
 * Gives the code, and statements that must run before it.
 */
export function liftSizes(
  kernel: string,
  constants: Constants,
  smallIndices: boolean,
): [code: string, setUp: string] {
  const text = kernel.replace(SHARED_DIMENSION, '');
  const unrollShortLoops = text === kernel;
  let setUp = '';
  let depth = 0;

  function lift(token: string, type = '', name = '', value = '', divisor = '', at = 0): string {
    if (token === '{') depth++;
    if (token === '}') depth--;
    if (divisor) {
      if (!smallIndices) return `= index / ${constants.int(+divisor)};`;
      return `= int((float(index) + .5) * ${constants.float(1 / +divisor)});`;
    }
    if (!depth && /^ivec[234]$/.test(type) && /^ ?ivec\d\([\d, ]*\)$/.test(value)) {
      setUp += `${name}=${value.replace(/\b\d+/g, (size) => constants.int(+size))};`;
      return `${type} ${name};`;
    }
    if (!depth || !/^(0|[1-9]\d{0,6})$/.test(token)) return token;
    const before = text.slice(Math.max(0, at - 40), at);
    const isSize =
      +token >= SMALLEST_SIZE ||
      (BEFORE_SIZE.test(before) && !(unrollShortLoops && BEFORE_LOOP_BOUND.test(before)));
    return isSize && !BEFORE_CONSTANT.test(before) ? constants.int(+token) : token;
  }

  return [text.replace(TOKEN, lift), setUp];
}
