// A packed texel has four lanes. Along an odd side, the last texel's second row or column is unused.
// TF.js's shaders leave anything there, NaN included. So no shader of ours lets an unused lane reach
// a result, and each writes zero there, since TF.js's matrix product adds them in.
import { as3D } from '../util/shapes.js';
import type { Operand, UniformValues } from './kernel.js';
import { glsl } from './text.js';

/** Gives `clearUnused(texel, at)`, where `at` is the output's texel coordinates. */
export const CLEAR_UNUSED = glsl`
  // The last texel along the rows and the columns, where that is half unused, and else -1.
  uniform ivec2 halfUsedTexel;

  vec4 clearUnused(vec4 texel, ivec4 at) {
    bvec2 isHalf = equal(at.zw, halfUsedTexel);
    return choose(bvec4(false, isHalf.yx, any(isHalf)), vec4(0), texel);
  }
`;

const sidesOf = ({ shape }: Operand): number[] => as3D(shape).slice(1);

export const laneUniforms = (output: Operand): UniformValues => ({
  halfUsedTexel: sidesOf(output).map((side) => (side % 2 ? side >> 1 : -1)),
});

/** Whether a shader that does not know its coordinates may write this output. */
export const usesEveryLane = (output: Operand): boolean =>
  sidesOf(output).every((side) => side % 2 === 0);
