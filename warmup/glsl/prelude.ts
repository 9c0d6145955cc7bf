import { DIVIDE } from './divide.js';
import { MARK } from './revision.js';
import { glsl } from './text.js';

const HEADER = glsl`
  precision highp float;
  precision highp int;
  precision highp sampler2D;
  out vec4 outputColor;
`;

/** What a shader may call without defining it. The last three are for ops that TF.js wrote. */
const HELPERS: [use: RegExp, code: string][] = [
  [/\bdivide\(/, DIVIDE],
  [
    /\bflatten\(/,
    glsl`
      int flatten(ivec4 at, ivec4 strides) {
        ivec4 terms = at * strides;
        return terms.x + terms.y + terms.z + terms.w;
      }
    `,
  ],
  [/\bNAN\b/, 'uniform float NAN;'],
  [
    /\bround\(/,
    `\n#define round(value) nearest(value)\n${glsl`
      int nearest(float value) {
        return int(floor(value + 0.5));
      }

      ivec4 nearest(vec4 value) {
        return ivec4(floor(value + 0.5));
      }
    `}`,
  ],
  [
    /\bi(mod|div)\(/,
    glsl`
      int imod(int a, int b) {
        return a - b * (a / b);
      }

      int idiv(int a, int b, float sign) {
        return a / b - int(sign < 0.0 && imod(a, b) != 0);
      }
    `,
  ],
];

/** For a driver whose `isnan` TF.js does not trust. */
const IS_NAN_BY_BITS = `\n#define isnan(value) hasNanBits(value)\n${glsl`
  bvec4 hasNanBits(vec4 value) {
    return greaterThan(floatBitsToInt(value) & 0x7fffffff, ivec4(0x7f800000));
  }

  bool hasNanBits(float value) {
    return hasNanBits(vec4(value)).x;
  }
`}`;

/** A whole fragment shader, from a kernel's text. */
export function withPrelude(body: string, distrustsIsNan: boolean): string {
  const helpers = HELPERS.filter(([use]) => use.test(body)).map(([, code]) => code);
  if (distrustsIsNan && body.includes('isnan')) helpers.push(IS_NAN_BY_BITS);
  return `#version 300 es\n${MARK}\n${HEADER}${helpers.join('')}${body}`;
}
