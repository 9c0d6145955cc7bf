import { texelShape } from '../../webgl/layout.js';
import {
  fused,
  FUSED_EXAMPLE,
  fusedArgumentsOf,
  fusedShader,
  type Ending,
  type FusedArgs,
} from '../fused.js';
import { broadcastStrides, texelUniforms } from '../inputs.js';
import { kernel, MAX_TURNS, type Operand, type UniformValues } from '../kernel.js';
import { outputTexel } from '../output.js';
import { glsl, shaderText } from '../text.js';
import { Axis, byWalking, placeType, type Direction } from '../walk.js';

/** Whether the left matrix is transposed is a uniform, since every convolutional model has both. */
const text = shaderText(
  (left: Direction, right: Direction, transposesRight: boolean, ...ending: Ending) => glsl`
    ${placeType(left)}
    ${outputTexel(3)}
    ${byWalking('left', left)}
    ${byWalking('right', right)}
    ${fused(...ending)}
    // The texels from one matrix of the batch to the next, and from one row or column to the next.
    uniform ivec2 leftStrides;
    uniform ivec2 rightStrides;
    // Along the dimension that the two share.
    uniform Place leftStep;
    uniform Place rightStep;
    uniform int turns;
    // Whether the last turn's second term lies in unused lanes.
    uniform bool isOdd;
    uniform bool transposesLeft;

    void main() {
      ivec4 at = outputTexel();
      Place inLeft = leftPlace(at.y * leftStrides.x + at.z * leftStrides.y);
      Place inRight = rightPlace(at.y * rightStrides.x + at.w * rightStrides.y);
      vec4 halfway = vec4(0);
      vec4 sum = vec4(0);
      for (int turn = 0; turn < turns; turn++) {
        vec4 a = leftAt(inLeft);
        vec4 b = rightAt(inRight)${transposesRight ? '.xzyw' : ''};
        a.yz = transposesLeft ? a.zy : a.yz;
        halfway = sum + a.xxzz * b.xyxy;
        sum = halfway + a.yyww * b.zwzw;
        inLeft = leftMove(inLeft, 1, leftStep);
        inRight = rightMove(inRight, 1, rightStep);
      }
      outputColor = finish(isOdd ? halfway : sum, at);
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
    const shared = [transposesLeft ? 1 : 2, transposesRight ? 2 : 1];
    const axes = [left, right].map(
      (matrix, side) => new Axis(matrix, extentOf(matrix), shared[side]),
    );
    const straight: Direction[] = ['straight', transposesRight ? 'across' : 'down'];
    const isStraight = axes.every((axis, side) => axis.runs(straight[side]) && axis.sumsExactly);
    const [leftWay, rightWay]: Direction[] = isStraight ? straight : ['wrapping', 'wrapping'];
    return fusedShader(op, ending, (...end) => text(leftWay, rightWay, transposesRight, ...end), {
      samplers: { left, right },
      uniforms: {
        ...matrixUniforms('left', left, shared[0]),
        ...matrixUniforms('right', right, shared[1]),
        leftStep: axes[0].step(leftWay),
        rightStep: axes[1].step(rightWay),
        turns: axes[0].length,
        isOdd: left.shape[shared[0]] % 2,
        transposesLeft,
      },
    });
  },
});

const extentOf = ({ shape }: Operand): number[] => texelShape(shape, true);

function matrixUniforms(x: string, matrix: Operand, sharedAxis: number): UniformValues {
  const strides = broadcastStrides(extentOf(matrix));
  return { ...texelUniforms(x, matrix), [`${x}Strides`]: [strides[1], strides[4 - sharedAxis]] };
}
