// Where in the output tensor a fragment is.
//
// A packed texel has four lanes. Along an odd side, the last texel's second row or column is unused.
// TF.js's shaders leave anything there, NaN included. So no shader of ours lets an unused lane reach
// a result, and each writes zero there, since TF.js's matrix product adds them in.
import { is, widthOf } from './layout.js';
import { glsl } from './text.js';

/**
 * Defines `outputTexel()`, which returns the fragment's texel coordinates at rank 4. With a `rank` of 3, the
 * first coordinate is 0. A shader must call `outputTexel()` before `clearUnused` or `inLane`.
 */
export const outputTexel = (rank: 3 | 4 = 4): string => glsl`
  uniform ivec4 outputLayout;
  // Whether the fragment's texel has no second row, and no second column.
  bvec2 isHalf;

  ivec4 outputTexel() {
    int index = int(gl_FragCoord.y) * ${widthOf('output')} + int(gl_FragCoord.x);
    ivec2 first = ${rank === 4 ? glsl`divide(index, outputLayout.x)` : 'ivec2(0, index)'};
    ivec2 second = divide(first.y, outputLayout.y);
    ivec2 third = divide(second.y, outputLayout.z);
    bvec2 isLast = greaterThanEqual(ivec2(second.y + outputLayout.z, third.y + 1), outputLayout.yz);
    isHalf = bvec2(${is('output', 'oddRows')} && isLast.x, ${is('output', 'oddColumns')} && isLast.y);
    return ivec4(first.x, second.x, third);
  }

  vec4 clearUnused(vec4 texel) {
    return choose(bvec4(false, isHalf.yx, any(isHalf)), vec4(0), texel);
  }

  // The coordinates of the value in a lane. An unused lane has those of a used one.
  ivec4 inLane(ivec4 texel, int lane) {
    ivec2 within = ivec2(lane >> 1, lane & 1) & ivec2(not(isHalf));
    return ivec4(texel.xy, (texel.zw << int(${is('output', 'packed')})) + within);
  }
`;

/**
 * Defines `main` for a kernel that defines `float valueAt(ivec4 at)`, which computes one value of the output
 * from its coordinates at rank 4. This `main` serves both packed and unpacked outputs.
 */
export const eachValue = (): string => glsl`
  ${outputTexel()}
  uniform int outputLanes;

  void main() {
    ivec4 at = outputTexel();
    vec4 result = vec4(0);
    for (int lane = 0; lane < outputLanes; lane++) {
      float value = valueAt(inLane(at, lane));
      result = choose(equal(ivec4(lane), ivec4(0, 1, 2, 3)), vec4(value), result);
    }
    outputColor = clearUnused(result);
  }
`;
