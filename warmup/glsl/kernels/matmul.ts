import { stridesOf } from '../../util/shapes.js';
import { texelShape } from '../../webgl/layout.js';
import {
  fused,
  FUSED_EXAMPLE,
  fusedArgumentsOf,
  fusedData,
  isFusedAligned,
  ownActivation,
  type FusedArgs,
} from '../fused.js';
import { texelUniforms } from '../inputs.js';
import { kernel, MAX_TURNS, type Operand, type UniformValues } from '../kernel.js';
import { outputTexel, outputUniforms } from '../output.js';
import { glsl, shaderText } from '../text.js';
import { byWalking, runsStraight, stepAlong, walkTypes } from '../walk.js';

/** Whether the left matrix is transposed is a uniform, since every convolutional model has both. */
const text = shaderText(
  (isStraight: boolean, transposesRight: boolean, activation: string) => glsl`
    ${walkTypes(isStraight)}
    ${outputTexel(3)}
    ${byWalking('left', isStraight)}
    ${byWalking('right', isStraight)}
    ${fused(isStraight, activation)}
    // The texels from one matrix of the batch to the next, and from one row or column to the next.
    uniform ivec2 leftStrides;
    uniform ivec2 rightStrides;
    // Along the dimension that the two share.
    uniform Place leftStep;
    uniform Place rightStep;
    uniform int turns;
    uniform bool transposesLeft;

    void main() {
      ivec4 at = outputTexel();
      Place leftStart = leftPlace(at.y * leftStrides.x + at.z * leftStrides.y);
      Place rightStart = rightPlace(at.y * rightStrides.x + at.w * rightStrides.y);
      vec4 sum = vec4(0);
      for (int turn = 0; turn < turns; turn++) {
        vec4 a = leftAt(leftStart + Count(turn) * leftStep);
        vec4 b = rightAt(rightStart + Count(turn) * rightStep)${transposesRight ? '.xzyw' : ''};
        a.yz = transposesLeft ? a.zy : a.yz;
        sum += a.xxzz * b.xyxy;
        sum += a.yyww * b.zwzw;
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
    if (left[transposesLeft ? 1 : 2] > 2 * MAX_TURNS) return;
    return [left, right, outputShape, transposesLeft, transposesRight, ...ending];
  },

  shader(op, _left, _right, _output, transposesLeft, transposesRight, ...ending) {
    const [left, right] = op.inputs;
    const [leftAxis, rightAxis] = [transposesLeft ? 1 : 2, transposesRight ? 2 : 1];
    const isStraight =
      runsStraight(left, extentOf(left), leftAxis) &&
      runsStraight(right, extentOf(right), rightAxis) &&
      isFusedAligned(op);
    const { samplers, uniforms } = fusedData(op, isStraight, ending);
    return {
      source: text(isStraight, transposesRight, ownActivation(ending)),
      samplers: { left, right, ...samplers },
      uniforms: {
        ...uniforms,
        ...outputUniforms(op.output),
        ...matrixUniforms('left', left, leftAxis, isStraight),
        ...matrixUniforms('right', right, rightAxis, isStraight),
        turns: extentOf(left)[leftAxis],
        transposesLeft,
      },
    };
  },
});

const extentOf = ({ shape }: Operand): number[] => texelShape(shape, true);

function matrixUniforms(
  x: string,
  matrix: Operand,
  sharedAxis: number,
  isStraight: boolean,
): UniformValues {
  const extent = extentOf(matrix);
  const strides = stridesOf(extent);
  return {
    ...texelUniforms(x, matrix),
    [`${x}Strides`]: [extent[0] > 1 ? strides[0] : 0, strides[3 - sharedAxis]],
    [`${x}Step`]: stepAlong(matrix, extent, sharedAxis, isStraight),
  };
}
