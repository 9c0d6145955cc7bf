import { glsl } from './text.js';

/** `divide` is exact for a quotient up to this, and a dividend from 0 to `MAX_INDEX`. */
export const MAX_QUOTIENT = 2 ** 20;
export const MAX_INDEX = 2 ** 30;

/**
 * Integer division by a variable takes tens of instructions on a GPU. This estimates the quotient
 * in floats, never too high and at most one too low, and corrects it in integers.
 */
export const DIVIDE = glsl`
  // Gives the quotient and the remainder.
  ivec2 divide(int dividend, int divisor, float reciprocal) {
    int quotient = int(float(dividend) * reciprocal);
    int remainder = dividend - quotient * divisor;
    return remainder < divisor
      ? ivec2(quotient, remainder)
      : ivec2(quotient + 1, remainder - divisor);
  }
`;

/** A little low, by more than the three roundings can add in any rounding mode. */
export const reciprocalOf = (divisor: number): number => (1 - 2 ** -21) / divisor;
