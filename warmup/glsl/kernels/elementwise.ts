// Unary and binary ops on packed tensors.
import { broadcastsAt4D } from '../inputs.js';
import { kernel, type Op, type Shader } from '../kernel.js';
import { pointwise } from '../pointwise.js';
import { rectifierUniforms, RECTIFY } from '../rectifier.js';
import { asFunction, opNameOf, snippetIn, type OpName } from '../snippets.js';
import { glsl } from '../text.js';

type Name = OpName | 'clip';

const unlessNan = (value: string): string =>
  glsl`choose(hasNanBits(a), vec4(NAN), choose(hasNanBits(b), vec4(NAN), ${value}))`;

/** The ops that share a program, besides the rectifiers. */
const COMMON: Partial<Record<Name, string>> = {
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
  // As in TF.js, a NaN keeps its whole texel from being clipped.
  clip: glsl`any(hasNanBits(a)) ? a : clamp(a, clipRange.x, clipRange.y)`,
};
const CODES = Object.keys(COMMON);

export const COMPUTE_COMMON = glsl`
  ${RECTIFY}
  uniform int op;
  uniform vec2 clipRange;

  vec4 compute(vec4 a, vec4 b) {
    vec4 result = rectify(a, b);
    ${Object.values(COMMON)
      .map((value, code) => glsl`if (op == ${code}) result = ${value};`)
      .join('')}
    return result;
  }
`;

const common = ({ inputs: [a, b], output, custom }: Op, name: Name): Shader =>
  pointwise(
    [a, b],
    output,
    COMPUTE_COMMON,
    {
      ...rectifierUniforms(name),
      ...(name === 'clip' && { clipRange: custom.flat() }),
      op: CODES.indexOf(name),
    },
    'elementwise',
  );

function elementwise(op: Op, parameters: string, snippet: string): Shader {
  const name = opNameOf(snippet);
  if (name) return common(op, name);
  return pointwise(op.inputs, op.output, asFunction(`vec4 compute(${parameters})`, snippet));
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
  shader: (op, _, snippet) => elementwise(op, 'vec4 x', snippet),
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
  shader: (op, snippet) => elementwise(op, 'vec4 a,vec4 b', snippet),
});

export const clipPacked = kernel<[shape: number[]]>({
  name: 'ClipPacked',
  telltale: /vec4\(minVal\)/,
  example: [[2, 5, 7]],
  reads: 'texels',
  argumentsOf: ({ outputShape }) => [outputShape],
  shader: (op) => common(op, 'clip'),
});

export const addN = kernel<[output: number[], inputs: number[][]]>({
  name: 'AddN',
  telltale: /result = vT0/,
  example: [[5, 7], Array(3).fill([5, 7])],
  reads: 'texels',
  argumentsOf: ({ outputShape, inputShapes }) => [outputShape, inputShapes],
  shader({ inputs, output }) {
    const type = output.packed ? 'vec4' : 'float';
    const terms = inputs.map((_, index) => `x${index}`);
    const signature = `${type} compute(${terms.map((term) => `${type} ${term}`)})`;
    return pointwise(inputs, output, asFunction(signature, `return ${terms.join('+')};`));
  },
});
