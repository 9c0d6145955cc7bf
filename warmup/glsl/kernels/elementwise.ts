// Unary and binary ops on packed tensors.
import { alignmentOf, broadcast, broadcastUniforms, type Alignment } from '../broadcast.js';
import { broadcastsAt4D } from '../inputs.js';
import { kernel, wantsTight, type Op, type Shader } from '../kernel.js';
import { outputTexel, outputUniforms } from '../output.js';
import { RECTIFIER, rectifierUniforms } from '../rectifier.js';
import { asFunction, opNameOf, snippetIn, type OpName } from '../snippets.js';
import { glsl, shaderText } from '../text.js';

type Name = OpName | 'clip';

/** The ops that fill the layers of most models. Each program of a family has them. */
const COMMON: Name[] = ['linear', 'add', 'subtract', 'multiply', 'clip', 'relu', 'relu6', 'leaky'];

/** The others that a small draw finds in the general program. */
const RARER: Partial<Record<Name, string>> = {
  divide: glsl`mix(a / b, vec4(1), equal(a, b))`,
  squaredDifference: glsl`(a - b) * (a - b)`,
  maximum: glsl`mix(mix(max(a, b), vec4(NAN), isnan(a)), vec4(NAN), isnan(b))`,
  minimum: glsl`mix(mix(min(a, b), vec4(NAN), isnan(a)), vec4(NAN), isnan(b))`,
  negate: '-a',
  abs: 'abs(a)',
  sqrt: 'sqrt(a)',
  exp: 'exp(a)',
  sigmoid: glsl`1.0 / (1.0 + exp(-a))`,
};

const CODES = [...COMMON, ...Object.keys(RARER)];
const is = (name: Name): string => `op==${CODES.indexOf(name)}`;

/** Gives `compute(a, b)` for the common ops, or with `hasRarer` for all that are listed above. */
const family = (hasRarer: boolean): string => glsl`
  ${RECTIFIER}
  uniform int op;
  uniform float bSign;
  uniform vec2 clipRange;

  vec4 compute(vec4 a, vec4 b) {
    vec4 result = a;
    if (${is('add')} || ${is('subtract')}) result = a + bSign * b;
    if (${is('multiply')}) result = a * b;
    // As in TF.js, a NaN keeps its whole texel from being clipped.
    if (${is('clip')} && !any(isnan(a))) result = clamp(a, clipRange.x, clipRange.y);
    if (op > ${CODES.indexOf('clip')}) result = rectify(a, b);
    ${Object.entries(hasRarer ? RARER : {})
      .map(([name, value]) => glsl`if (${is(name as Name)}) result = ${value};`)
      .join('')}
    return result;
  }
`;

/** Some ops would leave something other than zero in the padding, such as 0 / 0. */
const CLEAR_PADDING = glsl`
  // The last texel along the rows and the columns, where that is half padding, and else -1.
  uniform ivec2 paddedTexel;

  vec4 clearPadding(vec4 texel, ivec4 at) {
    bvec2 isPadded = equal(at.zw, paddedTexel);
    return mix(texel, vec4(0), bvec4(false, isPadded.yx, any(isPadded)));
  }
`;

/** With no snippet it is a family's program. An op that is not aligned gets the general one. */
const text = shaderText((isAligned: boolean, snippet: string, isUnary: boolean) => {
  const [first, second]: Alignment[] = isAligned ? ['same', 'aligned'] : ['any', 'any'];
  const own = asFunction(`vec4 compute(${isUnary ? 'vec4 x' : 'vec4 a,vec4 b'})`, snippet);
  return glsl`
    ${isAligned ? '' : outputTexel() + CLEAR_PADDING}
    ${broadcast('first', first)}
    ${isUnary ? '' : broadcast('second', second)}
    ${snippet ? own : family(!isAligned)}
    uniform bool hasSecond;

    void main() {
      ivec4 at = ${isAligned ? 'ivec4(0)' : 'outputTexel()'};
      vec4 b = vec4(0);
      ${isUnary ? '' : glsl`if (hasSecond) b = secondFor(at);`}
      vec4 result = compute(firstFor(at)${isUnary ? '' : ',b'});
      outputColor = ${isAligned ? 'result' : glsl`clearPadding(result, at)`};
    }
  `;
});

function elementwise(
  op: Op,
  name: Name | undefined,
  snippet: string,
  clearsPadding = false,
): Shader {
  const {
    inputs: [first, second],
    output,
  } = op;
  const [rows, columns] = [1, 1, ...output.shape].slice(-2);
  const paddedTexel = [rows, columns].map((size) => (clearsPadding && size % 2 ? size >> 1 : -1));
  const canAlign =
    alignmentOf(first, output) === 'same' &&
    (!second || alignmentOf(second, output) !== 'any') &&
    paddedTexel.every((texel) => texel < 0);

  const general = text(false, '', false);
  const isCommon = COMMON.includes(name!);
  const tight = isCommon ? text(canAlign, '', false) : text(canAlign, snippet, !second);
  const isGeneral =
    CODES.includes(name!) &&
    !(isCommon && canAlign && op.isWarming) &&
    !wantsTight(op, tight, general);
  const isAligned = canAlign && !isGeneral;
  return {
    source: isGeneral ? general : tight,
    samplers: { first, second },
    uniforms: {
      ...(!isAligned && { ...outputUniforms(output), paddedTexel }),
      ...broadcastUniforms('first', isAligned ? 'same' : 'any', first, output),
      ...broadcastUniforms('second', isAligned ? 'aligned' : 'any', second, output),
      ...rectifierUniforms(name as OpName),
      hasSecond: !!second,
      op: CODES.indexOf(name!),
      bSign: name === 'subtract' ? -1 : 1,
      clipRange: name === 'clip' ? op.custom.flat() : [0, 0],
    },
  };
}

export const unaryPacked = kernel<[shape: number[], snippet: string]>({
  name: 'UnaryOpPacked',
  telltale: /vec4 unaryOperation/,
  example: [[2, 5, 7], 'return x;'],
  reads: 'texels',
  argumentsOf({ userCode, outputShape }) {
    const snippet = snippetIn(userCode, /unaryOperation\(vec4 x\) \{([^]*)\}\s*void main/);
    return snippet ? [outputShape, snippet] : undefined;
  },
  shader: (op, _, snippet) => elementwise(op, opNameOf(snippet), snippet),
});

export const binaryPacked = kernel<
  [snippet: string, a: number[], b: number[], clearsPadding: boolean]
>({
  name: 'BinaryOpPacked',
  telltale: /vec4 binaryOperation/,
  example: ['return a;', [2, 5, 7], [7], true],
  reads: 'texels',
  argumentsOf({ userCode, inputShapes: [a, b], outputShape }) {
    const snippet = snippetIn(userCode, /binaryOperation\(vec4 a, vec4 b\) \{([^]*)\}\s*void main/);
    if (!snippet || ![a, b].every((shape) => broadcastsAt4D(shape, outputShape))) return;
    return [snippet, a, b, /binaryOperation\(a, b\);\s*(?!\s|setOutput)/.test(userCode)];
  },
  shader: (op, snippet, _a, _b, clearsPadding) =>
    elementwise(op, opNameOf(snippet), snippet, clearsPadding),
});

export const clipPacked = kernel<[shape: number[]]>({
  name: 'ClipPacked',
  telltale: /vec4\(minVal\)/,
  example: [[2, 5, 7]],
  reads: 'texels',
  argumentsOf: ({ outputShape }) => [outputShape],
  shader: (op) => elementwise(op, 'clip', ''),
});
