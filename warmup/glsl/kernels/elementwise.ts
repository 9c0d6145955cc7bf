// Unary and binary ops on packed tensors.
import { aligns, broadcast, broadcastUniforms, type Alignment } from '../broadcast.js';
import { broadcastsAt4D } from '../inputs.js';
import { chooseText, kernel, type Op, type Shader } from '../kernel.js';
import { CLEAR_UNUSED, laneUniforms, usesEveryLane } from '../lanes.js';
import { outputTexel, outputUniforms } from '../output.js';
import { isRectifier, rectifier, rectifierUniforms } from '../rectifier.js';
import { asFunction, opNameOf, snippetIn, type OpName } from '../snippets.js';
import { glsl, shaderText } from '../text.js';

type Name = OpName | 'clip';

/** As in TF.js, a NaN keeps its whole texel from being clipped. */
const clip = (x: string): string =>
  glsl`any(hasNanBits(${x})) ? ${x} : clamp(${x}, clipRange.x, clipRange.y)`;

const unlessNan = (value: string): string =>
  glsl`choose(hasNanBits(a), vec4(NAN), choose(hasNanBits(b), vec4(NAN), ${value}))`;

/** The ops that the general program has besides the rectifier's. */
const GENERAL: Partial<Record<Name, string>> = {
  linear: 'a',
  add: 'a+b',
  subtract: 'a-b',
  multiply: 'a*b',
  divide: glsl`choose(equal(a, b), vec4(1), a / b)`,
  squaredDifference: glsl`(a - b) * (a - b)`,
  maximum: unlessNan('max(a,b)'),
  minimum: unlessNan('min(a,b)'),
  negate: '-a',
  abs: 'abs(a)',
  sqrt: 'sqrt(a)',
  // On SwiftShader, `exp` does not pass a NaN on.
  exp: glsl`choose(hasNanBits(a), a, exp(a))`,
  sigmoid: glsl`choose(hasNanBits(a), a, 1.0 / (1.0 + exp(-a)))`,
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

/** The snippet of the op, or none for the general program; and the way to each input that it has. */
type Way = [snippet: string, first: Alignment, second: Alignment | ''];

const text = shaderText((...[snippet, first, second]: Way) => {
  const isAligned = first !== 'any';
  const signature = `vec4 compute(${second ? 'vec4 a,vec4 b' : 'vec4 x'})`;
  const cleared = (texel: string): string => (isAligned ? texel : `clearUnused(${texel},at)`);
  return glsl`
    ${isAligned ? '' : outputTexel() + CLEAR_UNUSED}
    ${broadcast('first', first)}
    ${second && broadcast('second', second)}
    uniform vec2 clipRange;
    ${snippet ? asFunction(signature, snippet) : general()}

    void main() {
      ivec4 at = ${isAligned ? 'ivec4(0)' : 'outputTexel()'};
      // A clip looks at the whole of its input's texel.
      vec4 result = compute(${cleared('firstFor(at)')}${second && ',secondFor(at)'});
      outputColor = ${cleared('result')};
    }
  `;
});

function elementwise(op: Op, name: Name | undefined, snippet: string): Shader {
  const {
    inputs: [first, second],
    output,
  } = op;

  const ways: Way[] = [];
  if (aligns('same', first, output) && usesEveryLane(output)) {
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
      ...(firstWay === 'any' && { ...outputUniforms(output), ...laneUniforms(output) }),
      ...broadcastUniforms('first', firstWay, first),
      ...broadcastUniforms('second', secondWay || 'any', second),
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
  shader: (op, snippet) => elementwise(op, opNameOf(snippet), snippet),
});

export const clipPacked = kernel<[shape: number[]]>({
  name: 'ClipPacked',
  telltale: /vec4\(minVal\)/,
  example: [[2, 5, 7]],
  reads: 'texels',
  argumentsOf: ({ outputShape }) => [outputShape],
  shader: (op) => elementwise(op, 'clip', `return ${clip('x')};`),
});
