// The element-wise ops that TF.js computes one value at a time. Their outputs are never packed.
import { broadcastsAt4D } from '../inputs.js';
import { kernel, type Op, type Shader, type UniformValues } from '../kernel.js';
import { pointwise } from '../pointwise.js';
import { asFunction, snippetIn } from '../snippets.js';
import { glsl } from '../text.js';

const valueByValue = ({ inputs, output }: Op, definition: string, own?: UniformValues): Shader =>
  pointwise(inputs, output, definition, own);

export const unary = kernel<[shape: number[], snippet: string]>({
  name: 'UnaryOp',
  telltale: /float unaryOperation/,
  example: [[2, 5, 7], 'return x;'],
  reads: 'values',
  argumentsOf({ userCode, outputShape }) {
    const snippet = snippetIn(userCode, /unaryOperation\(float x\) \{([^]*)\}\s*void main/);
    return snippet ? [outputShape, snippet] : undefined;
  },
  shader: (op, _, snippet) => valueByValue(op, asFunction('float compute(float x)', snippet)),
});

export const binary = kernel<[snippet: string, a: number[], b: number[]]>({
  name: 'BinaryOp',
  telltale: /float binaryOperation/,
  example: ['return a;', [2, 5, 7], [7]],
  reads: 'values',
  argumentsOf({ userCode, inputShapes: [a, b], outputShape }) {
    const snippet = snippetIn(userCode, /Operation\(float a, float b\) \{([^]*)\}\s*void main/);
    const fits = [a, b].every((shape) => broadcastsAt4D(shape, outputShape));
    return snippet && fits ? [snippet, a, b] : undefined;
  },
  shader: (op, snippet) => valueByValue(op, asFunction('float compute(float a,float b)', snippet)),
});

const CLIP = glsl`
  uniform vec2 range;

  float compute(float x) {
    return hasNanBits(x) ? x : clamp(x, range.x, range.y);
  }
`;

export const clip = kernel<[shape: number[]]>({
  name: 'Clip',
  telltale: /clamp\(value, minVal/,
  example: [[2, 5, 7]],
  reads: 'values',
  argumentsOf: ({ outputShape }) => [outputShape],
  shader: (op) => valueByValue(op, CLIP, { range: op.custom.flat() }),
});

const SELECT = glsl`
  float compute(float condition, float a, float b) {
    return condition >= 1.0 ? a : b;
  }
`;

export const select = kernel<[conditionRank: number, shape: number[], rank: number]>({
  name: 'Select',
  telltale: /cVal >= 1/,
  example: [3, [2, 5, 7], 3],
  reads: 'values',
  // `tf.where` broadcasts all three inputs first.
  argumentsOf: ({ inputShapes, outputShape }) =>
    inputShapes.every((shape) => shape.join() === outputShape.join())
      ? [outputShape.length, outputShape, outputShape.length]
      : undefined,
  shader: (op) => valueByValue(op, SELECT),
});
