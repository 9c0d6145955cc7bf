// The element-wise ops that TF.js computes one value at a time. Their outputs are never packed.
import { sizeOf } from '../../util/shapes.js';
import { byCoordinates, coordinateUniforms } from '../coordinates.js';
import { broadcastsAt4D } from '../inputs.js';
import { kernel, wantsTight, type Op, type Operand, type Shader } from '../kernel.js';
import { outputTexel, outputUniforms } from '../output.js';
import { asFunction, snippetIn } from '../snippets.js';
import { glsl, shaderText } from '../text.js';

const NAMES = ['first', 'second', 'third'];

/** Gives `xFrom(at)` for an input that lies as the output does. A scale of 0 repeats one value. */
const inPlace = (x: string): string => glsl`
  uniform sampler2D ${x};
  uniform vec2 ${x}Scale;

  vec4 ${x}From(ivec4 at) {
    return textureLod(${x}, gl_FragCoord.xy * ${x}Scale, 0.0);
  }
`;

const isSingle = ({ shape }: Operand): boolean => sizeOf(shape) === 1;

const liesAs = (input: Operand, output: Operand): boolean =>
  !input.packed && input.width === output.width && sizeOf(input.shape) === sizeOf(output.shape);

/** `definition` gives `compute`, which takes a value of each input. */
const text = shaderText((isAligned: boolean, inputs: number, definition: string) => {
  const names = NAMES.slice(0, inputs);
  return glsl`
    ${isAligned ? '' : outputTexel()}
    ${names.map(isAligned ? inPlace : byCoordinates).join('')}
    ${definition}

    void main() {
      ivec4 at = ${isAligned ? 'ivec4(0)' : 'outputTexel()'};
      outputColor = vec4(compute(${names.map((name) => `${name}From(at).x`).join()}), 0, 0, 0);
    }
  `;
});

function valueByValue(op: Op, definition: string): Shader {
  const { inputs, output } = op;
  const [tight, general] = [true, false].map((aligned) => text(aligned, inputs.length, definition));
  const isAligned =
    inputs.every((input) => !input.offset && (isSingle(input) || liesAs(input, output))) &&
    wantsTight(op, tight, general);
  const shader: Shader = {
    source: isAligned ? tight : general,
    samplers: {},
    uniforms: outputUniforms(output),
  };
  for (const [index, input] of inputs.entries()) {
    const name = NAMES[index];
    const scale = input.allocated.map((side) => (isSingle(input) ? 0 : 1 / side));
    shader.samplers[name] = input;
    Object.assign(
      shader.uniforms,
      isAligned ? { [`${name}Scale`]: scale } : coordinateUniforms(name, input),
    );
  }
  return shader;
}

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
  shader(op) {
    const shader = valueByValue(op, CLIP);
    shader.uniforms.range = op.custom.flat();
    return shader;
  },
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
