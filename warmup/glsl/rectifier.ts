import type { UniformValues } from './kernel.js';
import type { OpName } from './snippets.js';
import { glsl } from './text.js';

/**
 * Gives `rectify(x, slope)`: no activation, ReLU, ReLU6 or a leaky ReLU, by uniforms. It keeps the
 * form of TF.js's arithmetic, so that zeros keep their sign and infinities end as they do there.
 */
export const RECTIFIER = glsl`
  // Below the first, a value is cut off or leaks. The second is the most that it may be.
  uniform vec2 rectifierRange;
  uniform bool isLeaky;

  vec4 rectify(vec4 x, vec4 slope) {
    vec4 passes = vec4(greaterThanEqual(x, vec4(rectifierRange.x)));
    vec4 result = min(x, rectifierRange.y) * passes;
    if (isLeaky) result += (1.0 - passes) * (slope * x);
    return mix(result, x, isnan(x));
  }
`;

const RECTIFIERS: (OpName | undefined)[] = ['relu', 'relu6', 'leaky'];

export const isRectifier = (name?: OpName): boolean => RECTIFIERS.includes(name);

/** For any other op, the values pass unchanged. */
export const rectifierUniforms = (name?: OpName): UniformValues => ({
  rectifierRange: [isRectifier(name) ? 0 : -Infinity, name === 'relu6' ? 6 : Infinity],
  isLeaky: name === 'leaky',
});
