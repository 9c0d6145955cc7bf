import type { UniformValues } from './kernel.js';
import type { OpName } from './snippets.js';
import { glsl } from './text.js';

/**
 * Gives `rectify(x, slope)`: no activation, ReLU or ReLU6, and with `mayLeak` also a leaky ReLU, by
 * uniforms. It keeps the form of TF.js's arithmetic, so that zeros keep their sign and infinities
 * end as they do there.
 */
export const rectifier = (mayLeak: boolean): string => glsl`
  // Below the first, a value is cut off or leaks. The second is the most that it may be.
  uniform vec2 rectifierRange;
  ${mayLeak ? 'uniform bool isLeaky;' : ''}

  vec4 rectify(vec4 x, vec4 slope) {
    vec4 passes = vec4(greaterThanEqual(x, vec4(rectifierRange.x)));
    vec4 result = min(x, rectifierRange.y) * passes;
    ${mayLeak ? glsl`result = isLeaky ? (1.0 - passes) * (slope * x) + result : result;` : ''}
    return choose(hasNanBits(x), x, result);
  }
`;

const RECTIFIERS: (string | undefined)[] = ['relu', 'relu6', 'leaky'] satisfies OpName[];

export const isRectifier = (name?: string): boolean => RECTIFIERS.includes(name);

/** For any other op, the values pass unchanged. */
export const rectifierUniforms = (name?: string): UniformValues => ({
  rectifierRange: [isRectifier(name) ? 0 : -Infinity, name === 'relu6' ? 6 : Infinity],
  isLeaky: name === 'leaky',
});
