// Unary and binary ops on packed tensors.
import { broadcastsAt4D } from '../inputs.js';
import { kernel, type Op, type Shader } from '../kernel.js';
import { pointwise } from '../pointwise.js';
import { rectifierUniforms, RECTIFY } from '../rectifier.js';
import { asFunction, opNameOf, snippetIn, type OpName } from '../snippets.js';
import { glsl } from '../text.js';

type Name = OpName | 'clip';

/** The ops that share a program, besides the rectifiers. */
const CODES = [
  'linear', 'add', 'subtract', 'multiply', 'divide', 'squaredDifference', 'maximum', 'minimum',
  'negate', 'abs', 'sqrt', 'exp', 'sigmoid', 'clip',
] satisfies Name[] as Name[]; // prettier-ignore

const is = (...names: Name[]): string =>
  `(${names.map((name) => `op==${CODES.indexOf(name)}`).join('||')})`;

/** Some drivers would run every branch, so there is none, and the ops share what work they can. */
export const COMPUTE_COMMON = glsl`
  ${RECTIFY}
  uniform int op;
  uniform vec2 clipRange;

  vec4 compute(vec4 a, vec4 b) {
    vec4 sum = a + either(${is('add')}, b, -b);
    vec4 power = exp(either(${is('exp')}, a, -a));
    vec4 quotient = either(${is('divide')}, a, vec4(1)) / either(${is('divide')}, b, 1.0 + power);
    vec4 result = either(op <= 0, rectify(a, b), sum);
    result = either(${is('multiply')}, a * b, result);
    result = either(${is('squaredDifference')}, sum * sum, result);
    result = either(${is('negate')}, -a, result);
    result = either(${is('abs')}, abs(a), result);
    result = either(${is('sqrt')}, sqrt(a), result);
    result = either(${is('maximum')}, max(a, b), result);
    result = either(${is('minimum')}, min(a, b), result);
    result = either(${is('exp')}, power, result);
    result = either(${is('sigmoid')}, quotient, result);
    result = either(${is('divide')}, choose(equal(a, b), vec4(1), quotient), result);
    // As in TF.js, a NaN keeps its whole texel from being clipped.
    result = either(${is('clip')}, either(any(hasNanBits(a)), a, clamp(a, clipRange.x, clipRange.y)), result);
    // An extreme does not pass a NaN on, nor does SwiftShader's exponential.
    ivec4 isNan = ivec4(hasNanBits(a)) | ivec4(hasNanBits(b)) & int(${is('maximum', 'minimum')});
    return choose(bvec4(isNan & int(${is('maximum', 'minimum', 'exp', 'sigmoid')})), vec4(NAN), result);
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
