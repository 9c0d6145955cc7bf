// Each row of the output is the sum of the updates whose index names it, or else a default.
import { byCoordinates, byValue } from '../inputs.js';
import { kernel, MAX_TURNS, numbersIn, type Kernel } from '../kernel.js';
import { eachValue, outputTexel } from '../output.js';
import { glsl, shaderText } from '../text.js';

const INDICES = glsl`
  uniform int turns;
  uniform int count;
  // The numbers in one index, and how many rows a step in each makes.
  uniform int depth;
  uniform ivec4 strides;
`;

/* eslint-disable no-restricted-syntax -- The `mix` below takes a float, and not a boolean. */
const unpacked = shaderText(
  'scatter',
  () => glsl`
    ${INDICES}
    ${byValue('updates')}
    ${byValue('indices')}
    ${byCoordinates('defaults')}
    // The values from one update to the next.
    uniform int updateStep;

    float valueAt(ivec4 at) {
      float sum = 0.0;
      bool isFound = false;
      for (int update = 0; update < turns; update++) {
        int row = 0;
        for (int axis = 0; axis < depth; axis++) {
          row += round(indicesValue(update * depth + axis)) * strides[axis];
        }
        if (row == at.z) {
          sum += updatesValue(update * updateStep + at.w);
          isFound = true;
        }
      }
      // TF.js's own blend, which each driver rounds in its own way.
      return mix(defaultsFrom(at).x, sum, float(isFound));
    }

    ${eachValue()}
  `,
);

/* eslint-enable no-restricted-syntax */

/** A turn takes the two updates of one texel. TF.js uses this class only with a default of zero. */
const packed = shaderText(
  'scatterPacked',
  () => glsl`
    ${INDICES}
    ${outputTexel()}
    ${byCoordinates('updates')}
    ${byCoordinates('indices')}

    vec4 addedTo(vec4 sum, int lane, vec2 pair) {
      return vec4(lane == 0 ? sum.xy + pair : sum.xy, lane == 1 ? sum.zw + pair : sum.zw);
    }

    void main() {
      ivec4 at = outputTexel();
      vec4 sum = vec4(0);
      for (int turn = 0; turn < turns; turn++) {
        ivec4 index = round(indicesFrom(ivec4(0, 0, 2 * turn, 0)));
        ivec2 lanes = index.xz * strides.x + index.yw * strides.y - 2 * at.z;
        if (depth > 2) {
          index = round(indicesFrom(ivec4(0, 0, 2 * turn, 2)));
          lanes += index.xz * strides.z + index.yw * strides.w;
        }
        lanes.y = 2 * turn + 1 < count ? lanes.y : -1;
        if (any(lessThan(uvec2(lanes), uvec2(2)))) {
          vec4 two = updatesFrom(ivec4(0, 0, 2 * turn, 2 * at.w));
          sum = addedTo(addedTo(sum, lanes.x, two.xy), lanes.y, two.zw);
        }
      }
      outputColor = clearUnused(sum);
    }
  `,
);

type Args = [
  count: number,
  depth: number,
  indicesRank: number,
  updatesRank: number,
  strides: number[],
  output: number[],
  sums: true,
  hasDefaults: boolean,
];

const scatterOf = (name: string, telltale: RegExp, isPacked: boolean): Kernel =>
  kernel<Args>({
    name,
    telltale,
    example: [5, 2, 2, 2, [3, 1], [6, 7], true, false],
    reads: isPacked ? 'texels' : 'values',
    argumentsOf({ userCode, inputShapes: [updates, indices], outputShape }) {
      const [[count], [depth]] = [/i < (\d+)/, /j < (\d+)/].map((it) => numbersIn(userCode, it)!);
      const strides = numbersIn(userCode, / strides = \w+\(([^)]*)/)!;
      const hasDefaults = userCode.includes('Value(coords');
      if (strides.length !== depth || depth > 4 || count * (depth + 2) > MAX_TURNS) return;
      return [
        count,
        depth,
        indices.length,
        updates.length,
        strides,
        outputShape,
        true,
        hasDefaults,
      ];
    },
    shader: ({ inputs: [updates, indices, defaults] }, count, depth, _, rank, strides, output) => ({
      source: isPacked ? packed() : unpacked(),
      samplers: { updates, indices, defaults },
      uniforms: {
        turns: isPacked ? Math.ceil(count / 2) : count,
        count,
        depth,
        strides: [...strides, 0, 0, 0].slice(0, 4),
        updateStep: rank ? output[1] : 0,
      },
    }),
  });

export const scatter = scatterOf('Scatter', /bool found/, false);
export const scatterPacked = scatterOf('ScatterPacked', /vec4 found/, true);
