// Completes a kernel's text into a fragment shader, by adding the header and the helper functions that it calls.
import { DIVIDE } from './divide.js';
import { withExits } from './loops.js';
import { MARK } from './revision.js';
import { glsl, type Text } from './text.js';

const HEADER = glsl`
  precision highp float;
  precision highp int;
  precision highp sampler2D;
  out vec4 outputColor;
`;

/**
 * `either` replaces `?:` wherever speed matters. Both arguments are evaluated first, so it compiles to a select.
 * SwiftShader runs both sides of a branch too, and pays several times as much to join them.
 */
const EITHER = ['float', 'vec2', 'vec4', 'int', 'ivec2'].map(
  (type) => glsl`
    ${type} either(bool condition, ${type} yes, ${type} no) {
      return condition ? yes : no;
    }
  `,
);

/**
 * `choose` replaces `mix` with booleans, which some versions of ANGLE translate to a blend for Metal. A blend
 * lets a NaN or an infinity through from the side that was not chosen.
 */
const CHOOSE = glsl`
  vec4 choose(bvec4 condition, vec4 yes, vec4 no) {
    return vec4(
      either(condition.x, yes.x, no.x),
      either(condition.y, yes.y, no.y),
      either(condition.z, yes.z, no.z),
      either(condition.w, yes.w, no.w));
  }
`;

/**
 * `hasNanBits` replaces the built-in NaN test, for which Metal and Direct3D turn a whole shader's fast maths
 * off. TF.js dropped its own bitwise test because some drivers on Windows then called every value NaN. The test
 * is safe for us, since the probe of each text that uses it fails on such a driver.
 */
const HAS_NAN_BITS = glsl`
  bvec4 hasNanBits(vec4 value) {
    return greaterThan(floatBitsToInt(value) & 0x7fffffff, ivec4(0x7f800000));
  }

  bool hasNanBits(float value) {
    return hasNanBits(vec4(value)).x;
  }
`;

/** What a shader may call without defining it. The last three are for ops that TF.js wrote. */
const HELPERS: [use: RegExp, code: string][] = [
  [/\bchoose\(/, CHOOSE],
  [/\bhasNanBits\(/, HAS_NAN_BITS],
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
  [
    /\blaneOf\(/,
    glsl`
      float laneOf(vec4 texel, ivec2 at) {
        vec2 pair = either(at.x == 0, texel.xy, texel.zw);
        return either(at.y == 0, pair.x, pair.y);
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

/** For TF.js's snippets, on a driver whose `isnan` it does not trust. */
const IS_NAN_BY_BITS = '\n#define isnan(value) hasNanBits(value)\n';

function withSetUps(body: string): string {
  const calls = body.match(/\w+SetUp\(\)/g)?.map((call) => `${call};`) ?? [];
  return body.replace(/void main\(\) ?\{/, `$&${calls.join('')}`);
}

/** A whole fragment shader, from a kernel's text. */
export function withPrelude({ family, write }: Text, distrustsIsNan: boolean): string {
  const body = withExits(withSetUps(write()));
  const code = distrustsIsNan && body.includes('isnan') ? IS_NAN_BY_BITS + body : body;
  const helpers = HELPERS.filter(([use]) => use.test(code)).map(([, helper]) => helper);
  return `#version 300 es\n${MARK}\n// family ${family}\n${HEADER}${EITHER.join('')}${helpers.join('')}${code}`;
}
