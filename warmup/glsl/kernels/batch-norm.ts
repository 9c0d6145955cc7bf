import { aligns, broadcast, broadcastUniforms } from '../broadcast.js';
import { broadcastsAt4D } from '../inputs.js';
import { kernel, numbersIn } from '../kernel.js';
import { CLEAR_UNUSED, laneUniforms, usesEveryLane } from '../lanes.js';
import { outputTexel, outputUniforms } from '../output.js';
import { glsl, shaderText } from '../text.js';

const STATISTICS = ['mean', 'variance', 'offset', 'scale'];

const text = shaderText(
  (isAligned: boolean) => glsl`
    ${isAligned ? '' : outputTexel() + CLEAR_UNUSED}
    ${broadcast('source', isAligned ? 'same' : 'any')}
    ${STATISTICS.map((name) => broadcast(name, isAligned ? 'row' : 'any')).join('')}
    uniform bool hasOffset;
    uniform bool hasScale;
    uniform float epsilon;

    void main() {
      ivec4 at = ${isAligned ? 'ivec4(0)' : 'outputTexel()'};
      vec4 gain = choose(bvec4(hasScale), scaleFor(at), vec4(1)) * inversesqrt(varianceFor(at) + epsilon);
      vec4 result = (sourceFor(at) - meanFor(at)) * gain + choose(bvec4(hasOffset), offsetFor(at), vec4(0));
      outputColor = ${isAligned ? 'result' : glsl`clearUnused(result, at)`};
    }
  `,
);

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
    const [source, mean, variance] = inputs;
    const [offset, scale] = [
      offsetShape ? inputs[3] : undefined,
      scaleShape ? inputs.at(-1) : undefined,
    ];
    const statistics = [mean, variance, offset, scale];
    const isAligned =
      usesEveryLane(output) &&
      aligns('same', source, output) &&
      statistics.every((input) => !input || aligns('row', input, output));
    return {
      source: text(isAligned),
      samplers: { source, mean, variance, offset, scale },
      uniforms: Object.assign(
        { hasOffset: !!offset, hasScale: !!scale, epsilon },
        isAligned ? {} : { ...outputUniforms(output), ...laneUniforms(output) },
        broadcastUniforms('source', isAligned ? 'same' : 'any', source),
        ...STATISTICS.map((name, index) =>
          broadcastUniforms(name, isAligned ? 'row' : 'any', statistics[index]),
        ),
      ),
    };
  },
});
