// The types of a manifest, which is the JSON format of both stored records and shipped files.

/**
 * What a driver may compile a variant for: a texture's format, and whether its sides are powers of
 * two.
 */
export interface TextureState {
  /** The name of the sampler that reads it. */
  name: string;
  format: TextureFormat;
  /** A stand-in size that is a power of two exactly when the real one was. */
  width: number;
  height: number;
}

export type TextureFormat = 'R32F' | 'RGBA32F' | 'R16F' | 'RGBA16F' | 'RGBA8';

/** One mix of textures that a program drew with. A driver may compile again for each mix. */
export interface DrawState {
  output: TextureFormat;
  inputs: TextureState[];
}

/**
 * The kernel name that is recorded for a program that runs outside any kernel, to read a tensor
 * back to the CPU.
 */
export const READ_BACK = 'read';

/** How to specialise a general program for one op, on any device. */
export interface Recipe {
  /** The values of its integer and boolean uniforms, in the order of their declarations. */
  integers: number[];
  /** The formats of the output texture, and then of each sampler's texture. */
  formats: TextureFormat[];
  /** The width and height of each texture in `formats`, as TF.js laid them out. */
  sides: number[][];
  /** The estimated cost of the op's draws, in iterations of a fragment shader's loop. */
  work: number;
  /** Some stored records have this, for an op that was seen only briefly. It has no effect. */
  isFleeting?: boolean;
}

/** A shader. Its text is its identity. */
export interface ProgramEntry {
  language: 'glsl' | 'wgsl';
  /** The first kernel that needed it. */
  kernel: string;
  source: string;
  /** Empty for WGSL, whose pipelines are complete once created. */
  draws: DrawState[];
  /**
   * The recipes of the ops that used this program, heaviest first. Only a general program has any.
   */
  recipes?: Recipe[];
}

/** A kernel at one set of shapes. */
export interface Op {
  kernel: string;
  inputShapes: number[][];
  outputShapes: number[][];
  /** How many times it ran. */
  count: number;
}

export type Flags = Record<string, boolean | number | string>;

/** What a manifest was recorded under. */
export interface Environment {
  /** The TF.js version, or `'unknown'` where no `tf` object was at hand. */
  tfjs: string;
  backend: string;
  /** The flags that shape shader text. */
  flags: Flags;
  /** The GL limits that shape shader text. */
  limits: Record<string, number>;
  genericShaders: boolean;
  /**
   * The revision of our shader texts that the manifest holds, with `genericShaders`. Absent for the
   * first revision.
   */
  shaderRevision?: string;
}

/**
 * A list of programs to compile. It is only a hint: a wrong manifest wastes time, but changes no
 * result.
 */
export interface Manifest {
  format: 'tfjs-warmup';
  version: 1;
  environment: Environment;
  ops: Op[];
  programs: ProgramEntry[];
}
