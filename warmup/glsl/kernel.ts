// The interface between a class of TF.js's programs and the shader of ours that replaces it.
import type { Text } from './text.js';

/** The layout of a tensor in its texture. The texels are in row-major order. */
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
  /** The inputs, by sampler name. A sampler with no input must not affect the result. */
  samplers: Record<string, Operand | undefined>;
  /** The kernel's own uniforms, without the layouts. A uniform that is left out must not affect the result. */
  uniforms?: UniformValues;
  /** The output, where the shader sees it in another shape. */
  output?: Operand;
}

/** One class of TF.js's programs, and our shader for it. `Args` are those of its constructor. */
export interface Kernel<Args extends unknown[] = unknown[]> {
  /**
   * TF.js's name for the class, without `Program`. The kernel also covers the `Packed` class, if the two are
   * alike.
   */
  name: string;
  /** Matches the code of every program of the class. It is only a quick filter before the test with `example`. */
  telltale: RegExp;
  /** Constructor arguments with which the class must write code whose fingerprint we know. */
  example: Args;
  /**
   * `'texels'` needs each input packed or not as TF.js's program would get it.
   * `'values'` reads any input as it is.
   */
  reads: 'texels' | 'values';
  /** Whether a packed input gives a packed output, where TF.js would unpack and pack again. */
  keepsPacking?: boolean;
  /**
   * Recovers the constructor arguments of a program. They are trusted only if they produce the same code again.
   * Returns undefined for a program beyond the limits within which our shader is exact.
   */
  argumentsOf(program: ProgramInfo): Args | undefined;
  /**
   * The shader for an op. Only the result's `uniforms` may depend on `op.custom`, because the rest is cached
   * without it.
   */
  shader(op: Op, ...args: Args): Shader;
}

/** Type-checks a kernel against its own `Args`, and then erases that type so that all kernels fit in one list. */
export const kernel = <Args extends unknown[]>(entry: Kernel<Args>): Kernel =>
  entry as object as Kernel;

/**
 * The most loop iterations that a fragment may need. llvmpipe ends a shader's loops after 65,535 iterations in
 * all, and our shaders unroll less than TF.js's, so an op that comes near that limit is left to TF.js.
 */
export const MAX_TURNS = 60_000;

/** The numbers in the first group of a match, as in `ivec2(1, 2)`. */
export const numbersIn = (code: string, pattern: RegExp): number[] | undefined =>
  pattern.exec(code)?.[1].split(',').map(Number);
