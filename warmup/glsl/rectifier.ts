// One GLSL function for ReLU, ReLU6 and leaky ReLU. A uniform selects among them, so they can share a program.
import type { UniformValues } from './kernel.js';
import type { OpName } from './snippets.js';
import { glsl } from './text.js';

const RECTIFIERS: (string | undefined)[] = ['relu', 'relu6', 'leaky'] satisfies OpName[];

/**
 * Defines `rectify(x, slope)`. It keeps the form of TF.js's arithmetic, so that signed zeros and infinities give
 * the same results as in TF.js.
 */
export const RECTIFY = glsl`
  // The index among the rectifiers, or -1 to let the values pass unchanged.
  uniform int rectifier;

  vec4 rectify(vec4 x, vec4 slope) {
    vec4 passes = vec4(greaterThanEqual(x, vec4(0)));
    vec4 result = either(rectifier == 1, min(x, 6.0), x) * passes;
    result = either(rectifier == 2, (1.0 - passes) * (slope * x) + result, result);
    return either(rectifier < 0, x, choose(hasNanBits(x), x, result));
  }
`;

export const isRectifier = (name?: string): boolean => RECTIFIERS.includes(name);

export const rectifierUniforms = (name?: string): UniformValues => ({
  rectifier: RECTIFIERS.indexOf(name),
});
