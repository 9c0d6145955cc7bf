import type { Text } from './text.js';

/** How a tensor lies in its texture. Its texels are in row order. */
export interface Operand {
  shape: number[];
  /** Whether a texel holds a 2x2 block of the last two dimensions, and not one value. */
  packed: boolean;
  /** In texels, as TF.js laid the tensor out. */
  width: number;
  height: number;
  /** The texel at which a slice of a larger tensor starts. */
  offset: number;
}

/** What we can see of one of TF.js's programs before its inputs have textures. */
export interface ProgramInfo {
  userCode: string;
  variableNames: string[];
  inputShapes: number[][];
  outputShape: number[];
  /** The values of its `customUniforms`, in their order. */
  custom: number[][];
}

/** One run of a program that we have recognised. */
export interface Op {
  inputs: Operand[];
  output: Operand;
  custom: number[][];
}

export type UniformValues = Record<string, number | boolean | readonly (number | boolean)[]>;

/** What to draw an op with. */
export interface Shader {
  source: Text;
  /** By the name of the sampler. One that has no input is never looked at. */
  samplers: Record<string, Operand | undefined>;
  /** The kernel's own, without the layouts. One that is left out must not matter to the result. */
  uniforms?: UniformValues;
  /** The output, where the shader sees it in another shape. */
  output?: Operand;
}

/** One class of TF.js's programs, and our shader for it. `Args` are those of its constructor. */
export interface Kernel<Args extends unknown[] = unknown[]> {
  /** TF.js's name for the class, less `Program`. It also covers the `Packed` class, if alike. */
  name: string;
  /** In the code of each such program. It only spares other classes the question below. */
  telltale: RegExp;
  /** Given these, the class must write code whose fingerprint we know. */
  example: Args;
  /**
   * `'texels'` needs each input packed or not as TF.js's program would get it.
   * `'values'` reads any input as it is.
   */
  reads: 'texels' | 'values';
  /** Whether a packed input gives a packed output, where TF.js would unpack and pack again. */
  keepsPacking?: boolean;
  /**
   * The arguments that made a program. They are believed only if they make the same code again.
   * Gives nothing past the limits within which our shader is exact.
   */
  argumentsOf(program: ProgramInfo): Args | undefined;
  /** Only its `uniforms` may depend on the op's `custom` values. */
  shader(op: Op, ...args: Args): Shader;
}

/** Checks a table entry against its own `Args`, and then forgets them. */
export const kernel = <Args extends unknown[]>(entry: Kernel<Args>): Kernel =>
  entry as object as Kernel;

/** llvmpipe ends a shader's loops after 65,535 turns in all, and ours unroll less than TF.js's. */
export const MAX_TURNS = 60_000;

/** The numbers in the first group of a match, as in `ivec2(1, 2)`. */
export const numbersIn = (code: string, pattern: RegExp): number[] | undefined =>
  pattern.exec(code)?.[1].split(',').map(Number);
