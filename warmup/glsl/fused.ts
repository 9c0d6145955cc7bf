// The bias and the activation with which a matrix product or a convolution may end.
import type { Op, ProgramInfo, Shader } from './kernel.js';
import { isRectifier, rectifierUniforms, RECTIFY } from './rectifier.js';
import { asFunction, opNameOf, snippetIn } from './snippets.js';
import { broadcast, broadcastsAt4D, byColumn, isOneRow } from './inputs.js';
import { glsl, type Text } from './text.js';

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
  // TF.js may pass slopes with an activation that ignores them, or omit slopes that the activation needs. Such a
  // program is left to TF.js.
  if ((isPrelu || isLeaky) !== (!!activation && opNameOf(activation) === 'leaky')) return;
  if (isPrelu && isLeaky) return;
  if (!inputShapes.slice(2).every((shape) => fitsInto(shape, outputShape))) return;
  return [names.includes('bias'), activation, isPrelu, isLeaky];
}

/**
 * Whether a bias or a slope broadcasts to the output. A pointwise convolution may reshape its bias so that it
 * does not.
 */
const fitsInto = (shape: number[], output: number[]): boolean =>
  shape.length <= output.length &&
  broadcastsAt4D(shape, output) &&
  shape.every((size, axis) => size === 1 || size === output.at(axis - shape.length));

/**
 * GLSL that defines `finish(sum, at)`, which adds the bias and applies the activation. `snippet` is TF.js's code
 * for the activation, or empty for a rectifier or no activation. A probe bypasses the snippet, whose answer we
 * do not know. `areRows` is true if the bias and the slope are each a single row.
 */
export const fused = (snippet: string, areRows: boolean): string => glsl`
  ${(areRows ? byColumn : broadcast)('bias')}
  uniform bool hasBias;
  uniform bool isProbe;
  ${snippet ? asFunction('vec4 activate(vec4 x)', snippet) : (areRows ? byColumn : broadcast)('slope') + RECTIFY}

  vec4 finish(vec4 sum, ivec4 at) {
    sum = either(hasBias, sum + biasFor(at), sum);
    return clearUnused(${snippet ? glsl`isProbe ? max(sum, 0.0) + vec4(hasNanBits(sum)) : activate(sum)` : glsl`rectify(sum, slopeFor(at))`});
  }
`;

/**
 * The shader of a fused kernel. `data` holds the kernel's samplers and uniforms, apart from the bias and
 * activation.
 */
export function fusedShader(
  { inputs }: Op,
  [hasBias, activation]: FusedArgs,
  textFor: (snippet: string, areRows: boolean) => Text,
  data: Omit<Shader, 'source'>,
): Shader {
  const [bias, slope] = hasBias ? inputs.slice(2) : [undefined, inputs[2]];
  const name = activation ? opNameOf(activation) : 'linear';
  return {
    ...data,
    source: textFor(
      name === 'linear' || isRectifier(name) ? '' : activation!,
      inputs.slice(2).every(isOneRow),
    ),
    samplers: { ...data.samplers, bias, slope },
    uniforms: {
      ...data.uniforms,
      ...rectifierUniforms(name),
      hasBias,
    },
  };
}
