// Unary and binary ops on packed tensors.
import { aligns, broadcast, broadcastUniforms, type Alignment } from '../broadcast.js';
import { broadcastsAt4D } from '../inputs.js';
import { chooseText, kernel, type Op, type Shader } from '../kernel.js';
import { outputTexel, outputUniforms } from '../output.js';
import { isRectifier, rectifier, rectifierUniforms } from '../rectifier.js';
import { asFunction, opNameOf, snippetIn, type OpName } from '../snippets.js';
import { glsl, shaderText } from '../text.js';

type Name = OpName | 'clip';

/** As in TF.js, a NaN keeps its whole texel from being clipped. */
const clip = (x: string): string =>
  glsl`mix(clamp(${x}, clipRange.x, clipRange.y), ${x}, bvec4(any(isnan(${x}))))`;

/** The ops that the general program has besides the rectifier's. */
const GENERAL: Partial<Record<Name, string>> = {
  linear: 'a',
  add: 'a+b',
  subtract: 'a-b',
  multiply: 'a*b',
  divide: glsl`mix(a / b, vec4(1), equal(a, b))`,
  squaredDifference: glsl`(a - b) * (a - b)`,
  maximum: glsl`mix(mix(max(a, b), vec4(NAN), isnan(a)), vec4(NAN), isnan(b))`,
  minimum: glsl`mix(mix(min(a, b), vec4(NAN), isnan(a)), vec4(NAN), isnan(b))`,
  negate: '-a',
  abs: 'abs(a)',
  sqrt: 'sqrt(a)',
  // On SwiftShader, `exp` does not pass a NaN on.
  exp: glsl`mix(exp(a), a, isnan(a))`,
  sigmoid: glsl`mix(1.0 / (1.0 + exp(-a)), a, isnan(a))`,
  clip: clip('a'),
};
const CODES = Object.keys(GENERAL);

const general = (): string => glsl`
  ${rectifier(true)}
  uniform int op;

  vec4 compute(vec4 a, vec4 b) {
    vec4 result = rectify(a, b);
    ${Object.values(GENERAL)
      .map((value, code) => glsl`if (op == ${code}) result = ${value};`)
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

/** The snippet of the op, or none for the general program; and the way to each input that it has. */
type Way = [snippet: string, first: Alignment, second: Alignment | ''];

const text = shaderText((...[snippet, first, second]: Way) => {
  const isAligned = first !== 'any';
  const signature = `vec4 compute(${second ? 'vec4 a,vec4 b' : 'vec4 x'})`;
  return glsl`
    ${isAligned ? '' : outputTexel() + CLEAR_PADDING}
    ${broadcast('first', first)}
    ${second && broadcast('second', second)}
    uniform vec2 clipRange;
    ${snippet ? asFunction(signature, snippet) : general()}

    void main() {
      ivec4 at = ${isAligned ? 'ivec4(0)' : 'outputTexel()'};
      vec4 result = compute(firstFor(at)${second && ',secondFor(at)'});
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

  const ways: Way[] = [];
  if (aligns('same', first, output) && paddedTexel.every((texel) => texel < 0)) {
    const seconds = second ? ALIGNED.filter((way) => aligns(way, second, output)) : [''];
    ways.push(...seconds.map((way) => [snippet, 'same', way] as Way));
  }
  ways.push([snippet, 'any', second ? 'any' : '']);
  if (CODES.includes(name!) || isRectifier(name)) ways.push(['', 'any', 'any']);
  const texts = ways.map((way) => text(...way));
  const chosen = chooseText(op, texts);

  const [, firstWay, secondWay] = ways[chosen];
  return {
    source: texts[chosen],
    samplers: { first, second },
    uniforms: {
      ...(firstWay === 'any' && { ...outputUniforms(output), paddedTexel }),
      ...broadcastUniforms('first', firstWay, first, output),
      ...broadcastUniforms('second', secondWay || 'any', second, output),
      ...rectifierUniforms(name),
      ...(name === 'clip' && { clipRange: op.custom.flat() }),
      op: CODES.indexOf(name!),
    },
  };
}

const ALIGNED: Alignment[] = ['scalar', 'row', 'same'];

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
  shader: (op) => elementwise(op, 'clip', `return ${clip('x')};`),
});
