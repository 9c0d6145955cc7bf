// The bias and the activation with which a matrix product or a convolution may end.
import { aligns, broadcast, broadcastUniforms, type Alignment } from './broadcast.js';
import type { Op, Operand, ProgramInfo, Shader } from './kernel.js';
import { CLEAR_UNUSED, laneUniforms } from './lanes.js';
import { outputUniforms } from './output.js';
import { isRectifier, rectifier, rectifierUniforms } from './rectifier.js';
import { asFunction, opNameOf, snippetIn } from './snippets.js';
import { broadcastsAt4D } from './inputs.js';
import { glsl } from './text.js';

/** The last arguments of each of TF.js's fused programs. */
export type FusedArgs = [
  hasBias: boolean,
  activation: string | null,
  isPrelu: boolean,
  isLeaky: boolean,
];

export const FUSED_EXAMPLE: FusedArgs = [true, 'return a;', true, false];

const ACTIVATION =
  /vec4 activation\(vec4 \w\) \{(?:\s*vec4 b = get\w+\(\);)?([^]*?)\}\s*(?:\/\/.*\s*)*(?:const float shared|void main)/;

export function fusedArgumentsOf(program: ProgramInfo): FusedArgs | undefined {
  const { userCode, variableNames: names, inputShapes, outputShape } = program;
  const activation = snippetIn(userCode, ACTIVATION) ?? null;
  const [isPrelu, isLeaky] = ['preluActivationWeights', 'leakyreluAlpha'].map((name) =>
    names.includes(name),
  );
  // TF.js passes weights that an activation of another kind ignores, or lacks those that it needs.
  if ((isPrelu || isLeaky) !== (!!activation && opNameOf(activation) === 'leaky')) return;
  if (isPrelu && isLeaky) return;
  if (!inputShapes.slice(2).every((shape) => fitsInto(shape, outputShape))) return;
  return [names.includes('bias'), activation, isPrelu, isLeaky];
}

/** A pointwise convolution may reshape its bias to another length than its output's. */
const fitsInto = (shape: number[], output: number[]): boolean =>
  shape.length <= output.length &&
  broadcastsAt4D(shape, output) &&
  shape.every((size, axis) => size === 1 || size === output.at(axis - shape.length));

/** What the text of an ending depends on. `slope` is empty where the text has no leaky ReLU. */
export type Ending = [bias: Alignment, slope: Alignment | '', ownActivation: string];

/** Gives `finish(sum, at)`. */
export const fused = (...[bias, slope, ownActivation]: Ending): string => glsl`
  ${broadcast('bias', bias)}
  ${CLEAR_UNUSED}
  uniform bool hasBias;
  ${slope && broadcast('slope', slope)}
  ${ownActivation ? asFunction('vec4 activate(vec4 x)', ownActivation) : rectifier(!!slope)}

  vec4 finish(vec4 sum, ivec4 at) {
    vec4 biased = sum + biasFor(at);
    sum = hasBias ? biased : sum;
    sum = ${ownActivation ? 'activate(sum)' : `rectify(sum,${slope ? 'slopeFor(at)' : 'sum'})`};
    return clearUnused(sum, at);
  }
`;

/**
 * The shader of a fused kernel. `textFor` gives its text for an ending, and `data` is what the
 * kernel needs before that.
 */
export function fusedShader(
  op: Op,
  [hasBias, activation]: FusedArgs,
  textFor: (...ending: Ending) => string,
  data: Omit<Shader, 'source'>,
): Shader {
  const { inputs, output } = op;
  const [bias, slope] = hasBias ? inputs.slice(2) : [undefined, inputs[2]];
  const name = activation ? opNameOf(activation) : 'linear';
  const ownActivation = name === 'linear' || isRectifier(name) ? '' : activation!;
  const wayTo = (input?: Operand): Alignment =>
    (['row', 'scalar'] as const).find((way) => !input || aligns(way, input, output)) ?? 'any';

  const ending: Ending = [wayTo(bias), slope ? wayTo(slope) : '', ownActivation];
  // A text that has a leaky ReLU also serves a layer that has none, nearly as fast.
  const [bestText, leakyText] = [textFor(...ending), textFor(ending[0], 'row', ownActivation)];
  const borrows = !slope && !op.hasProgram(bestText) && op.hasProgram(leakyText);
  return {
    source: borrows ? leakyText : bestText,
    samplers: { ...data.samplers, bias, slope },
    uniforms: {
      ...data.uniforms,
      ...outputUniforms(output),
      ...laneUniforms(output),
      ...broadcastUniforms('bias', ending[0], bias),
      ...broadcastUniforms('slope', wayTo(slope), slope),
      ...rectifierUniforms(name),
      hasBias,
    },
  };
}
