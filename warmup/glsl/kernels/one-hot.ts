import { byCoordinates } from '../inputs.js';
import { kernel } from '../kernel.js';
import { eachValue } from '../output.js';
import { glsl, shaderText } from '../text.js';

const text = shaderText(
  'oneHot',
  () => glsl`
    ${byCoordinates('indices')}
    uniform float on;
    uniform float off;

    float valueAt(ivec4 at) {
      return either(round(indicesFrom(ivec4(0, 0, 0, at.z)).x) == at.w, on, off);
    }

    ${eachValue()}
  `,
);

export const oneHot = kernel<[count: number, depth: number, on: number, off: number]>({
  name: 'OneHot',
  telltale: /float\(index == coords\.y\)/,
  example: [5, 7, 3, 2],
  reads: 'values',
  argumentsOf({ userCode, inputShapes: [indices], outputShape: [count, depth] }) {
    // TF.js blends the two values, which is sure to be exact only for small whole numbers.
    const match = /mix\(float\((-?\d{1,6})\), float\((-?\d{1,6})\)/.exec(userCode);
    return match && indices.length === 1 ? [count, depth, +match[2], +match[1]] : undefined;
  },
  shader: ({ inputs: [indices] }, _count, _depth, on, off) => ({
    source: text(),
    samplers: { indices },
    uniforms: { on, off },
  }),
});
