// The bias and the activation with which a matrix product or a convolution may end.
import { areAligned, broadcast, broadcastUniforms } from './broadcast.js';
import type { Op, ProgramInfo, Shader } from './kernel.js';
import { isRectifier, RECTIFIER, rectifierUniforms } from './rectifier.js';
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

/** The code of an activation that the rectifier does not cover, or else nothing. */
export function ownActivation([, activation]: FusedArgs): string {
  const name = activation ? opNameOf(activation) : 'linear';
  return name === 'linear' || isRectifier(name) ? '' : activation!;
}

/** Gives `finish(sum, at)`. */
export function fused(isAligned: boolean, activation: string): string {
  const alignment = isAligned ? 'aligned' : 'any';
  const shared = glsl`
    ${broadcast('slope', alignment)}
    ${RECTIFIER}

    vec4 activate(vec4 x, ivec4 at) {
      vec4 leak = vec4(0);
      if (isLeaky) leak = slopeFor(at);
      return rectify(x, leak);
    }
  `;
  return glsl`
    ${broadcast('bias', alignment)}
    uniform bool hasBias;
    ${activation ? asFunction('vec4 activate(vec4 x,ivec4 at_)', activation) : shared}

    vec4 finish(vec4 sum, ivec4 at) {
      if (hasBias) sum += biasFor(at);
      return activate(sum, at);
    }
  `;
}

export const isFusedAligned = ({ inputs, output }: Op): boolean =>
  areAligned(inputs.slice(2), output);

export function fusedData(
  { inputs, output }: Op,
  isAligned: boolean,
  [hasBias, activation]: FusedArgs,
): Omit<Shader, 'source'> {
  const alignment = isAligned ? 'aligned' : 'any';
  const [bias, slope] = hasBias ? inputs.slice(2) : [undefined, inputs[2]];
  return {
    samplers: { bias, slope },
    uniforms: {
      hasBias,
      ...broadcastUniforms('bias', alignment, bias, output),
      ...broadcastUniforms('slope', alignment, slope, output),
      ...rectifierUniforms(activation ? opNameOf(activation) : undefined),
    },
  };
}
