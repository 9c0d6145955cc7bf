import { broadcastsAt4D } from '../inputs.js';
import { kernel, numbersIn } from '../kernel.js';
import { pointwise } from '../pointwise.js';
import { glsl } from '../text.js';

export const NORMALISE = glsl`
  uniform bool hasOffset;
  uniform bool hasScale;
  uniform float epsilon;
  // These stand for a missing offset and scale.
  uniform vec2 defaults;

  vec4 compute(vec4 x, vec4 mean, vec4 variance, vec4 offset, vec4 scale) {
    vec4 gain = either(hasScale, scale, defaults.yyyy) * inversesqrt(variance + epsilon);
    return (x - mean) * gain + either(hasOffset, offset, defaults.xxxx);
  }
`;

type Shape = number[];
type Args = [
  x: Shape,
  mean: Shape,
  variance: Shape,
  offset: Shape | null,
  scale: Shape | null,
  epsilon: number,
];

export const batchNorm = kernel<Args>({
  name: 'BatchNormPacked',
  telltale: /vec4 variance/,
  example: [[2, 5, 7], [7], [7], [7], [7], 0.5],
  reads: 'texels',

  argumentsOf({ userCode, variableNames, inputShapes }) {
    const [x, mean, variance] = inputShapes;
    const optional = (name: string): Shape | null =>
      inputShapes[variableNames.indexOf(name)] ?? null;
    const [epsilon] = numbersIn(userCode, /variance \+ vec4\((.*?)\)/)!;
    const fits = (shape: Shape): boolean =>
      broadcastsAt4D(shape, x) &&
      shape.every((size, axis) => size <= x[x.length - shape.length + axis]);
    if (!inputShapes.every(fits)) return;
    return [x, mean, variance, optional('offset'), optional('scale'), epsilon];
  },

  shader({ inputs, output }, _x, _mean, _variance, offsetShape, scaleShape, epsilon) {
    const offset = offsetShape ? inputs[3] : undefined;
    const scale = scaleShape ? inputs.at(-1) : undefined;
    return pointwise(
      [...inputs.slice(0, 3), offset, scale],
      output,
      NORMALISE,
      {
        hasOffset: !!offset,
        hasScale: !!scale,
        epsilon,
        defaults: [0, 1],
      },
      'batchNorm',
    );
  },
});
