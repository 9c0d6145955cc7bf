import { glsl } from './text.js';

/** `divide` is exact for a quotient up to this, and a dividend from 0 to `MAX_INDEX`. */
export const MAX_QUOTIENT = 930_000;
export const MAX_INDEX = 2 ** 30;

/** Low by as much as a division of 2.5 ULP, which GLSL allows, and the roundings around it can add. */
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
