import { glsl } from './text.js';

/**
 * `divide` is exact for a quotient up to this. Its estimate can be low by about twice the margin in
 * `NEARLY_ONE`, or 18 parts in 2^24, and that error must stay below 1.
 */
export const MAX_QUOTIENT = 930_000;
/** The largest dividend for `divide`, which leaves headroom in a signed 32-bit integer. */
export const MAX_INDEX = 2 ** 30;

/**
 * Scales the estimated quotient down so that it is never too high. The margin covers the error of 2.5 ULP that
 * GLSL allows in a division, and the roundings around that division.
 */
export const NEARLY_ONE = 1 - 9 * 2 ** -24;

/**
 * Integer division by a variable takes tens of instructions on a GPU. This estimates the quotient
 * in floats, never too high and at most one too low, and corrects it in integers.
 */
export const DIVIDE = glsl`
  // Gives the quotient and the remainder.
  ivec2 divide(int dividend, int divisor) {
    int quotient = int(float(dividend) * (${NEARLY_ONE} / float(divisor)));
    int remainder = dividend - quotient * divisor;
    return ivec2(quotient, remainder) + either(remainder < divisor, ivec2(0), ivec2(1, -divisor));
  }
`;
