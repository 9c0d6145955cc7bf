import { sizeOf } from '../../util/shapes.js';
import { texelShape } from '../../util/texels.js';
import { fused, FUSED_EXAMPLE, fusedArgumentsOf, fusedShader, type FusedArgs } from '../fused.js';
import { byTexel } from '../inputs.js';
import { kernel, MAX_TURNS, type Operand } from '../kernel.js';
import { outputTexel } from '../output.js';
import { glsl, shaderText } from '../text.js';

/** The bits of a matrix's `Way`. */
const [ALONG_ROW, WRAPS] = [1, 2];

/**
 * All that a turn needs is worked out before the loop, in which some drivers read a uniform anew. The
 * walk counts texels from its start, so that it is a constant in a specialised program that never wraps.
 */
const walk = (x: string, line: string): string => glsl`
  bool ${x}IsAlongRow = (${x}Way & ${ALONG_ROW}) != 0;
  ivec2 ${x}Steps = either(${x}IsAlongRow, ivec2(${x}Layout.z, 1), ivec2(1, ${x}Layout.z));
  vec2 ${x}Start = ${x}Place(at.y * ${x}Layout.y + ${line} * ${x}Steps.x);
  vec2 ${x}Step = ${x}Place(${x}Steps.y) - 0.5;
  vec2 ${x}Wrap = ${x}Step - either((${x}Way & ${WRAPS}) != 0, vec2(${x}Width, -1), vec2(0));
  float ${x}Edge = float(${x}Width) - ${x}Start.x - ${x}Step.x;
  vec2 ${x}Walked = vec2(0);
  // The limit changes nothing, but without it a compiler takes the scale back out of the sum below.
  ${x}Start = min(${x}Start * ${x}Scale, 1.0);
`;

/** Reads the texel that a walk is at, and takes a step. */
const next = (x: string, texel: string): string => glsl`
  vec4 ${texel} = texture(${x}, ${x}Start + ${x}Walked * ${x}Scale);
  ${x}Walked += either(${x}Walked.x > ${x}Edge, ${x}Wrap, ${x}Step);
`;

export const matMulText = shaderText(
  'matMul',
  (activation: string, areRows: boolean) => glsl`
    ${outputTexel(3)}
    ${byTexel('left')}
    ${byTexel('right')}
    ${fused(activation, areRows)}
    // How the dimension that the two share runs through each.
    uniform int leftWay;
    uniform int rightWay;
    uniform int turns;
    // Whether the last turn's second term lies in unused lanes.
    uniform bool isOdd;

    void main() {
      ivec4 at = outputTexel();
      ${walk('left', 'at.z')}
      ${walk('right', 'at.w')}
      vec4 sum = vec4(0);
      for (int turn = 0; turn < turns; turn++) {
        ${next('left', 'a')}
        ${next('right', 'b')}
        a.yz = either(leftIsAlongRow, a.yz, a.zy);
        b.yz = either(rightIsAlongRow, b.zy, b.yz);
        sum += a.xxzz * b.xyxy;
        sum = either(isOdd && turn == turns - 1, sum, sum + a.yyww * b.zwzw);
      }
      outputColor = finish(sum, at);
    }
  `,
);

type Args = [
  left: number[],
  right: number[],
  output: number[],
  transposesLeft: boolean,
  transposesRight: boolean,
  ...FusedArgs,
];

export const matMul = kernel<Args>({
  name: 'MatMulPacked',
  telltale: /dot2x2ARowBCol/,
  example: [[1, 6, 5], [1, 6, 7], [1, 5, 7], true, false, ...FUSED_EXAMPLE],
  reads: 'texels',

  argumentsOf(program) {
    const {
      userCode,
      inputShapes: [left, right],
      outputShape,
    } = program;
    const ending = fusedArgumentsOf(program);
    const [transposesLeft, transposesRight] = ['a.xxyy', 'b.xzxz'].map((it) =>
      userCode.includes(it),
    );
    const isWhole = (shape: number[]): boolean =>
      shape.length === 3 && [1, outputShape[0]].includes(shape[0]);
    if (!ending || ![left, right, outputShape].every(isWhole)) return;
    const [hasBias] = ending;
    const terms = left[transposesLeft ? 1 : 2];
    // With two terms TF.js's text has no loop left, and a compiler adds the bias in another order.
    if (terms > 2 * MAX_TURNS || (terms === 2 && hasBias)) return;
    return [left, right, outputShape, transposesLeft, transposesRight, ...ending];
  },

  shader(op, _left, _right, _output, transposesLeft, transposesRight, ...ending) {
    const [left, right] = op.inputs;
    const terms = left.shape[transposesLeft ? 1 : 2];
    return fusedShader(op, ending, matMulText, {
      samplers: { left, right },
      uniforms: {
        leftWay: wayThrough(left, !transposesLeft),
        rightWay: wayThrough(right, transposesRight),
        turns: Math.ceil(terms / 2),
        isOdd: terms % 2,
      },
    });
  },
});

function wayThrough({ shape, width }: Operand, isAlongRow: boolean): number {
  const extent = texelShape(shape, true);
  const [, rows, columns] = extent;
  const isStraight = isAlongRow
    ? width % columns === 0
    : columns % width === 0 || width % (rows * columns) === 0;
  return (isAlongRow ? ALONG_ROW : 0) | (isStraight || sizeOf(extent) <= width ? 0 : WRAPS);
}
