/** A texture as the driver sees it when it specialises a program: format and kind of size. */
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

/** The kernel of programs that run outside any. They bring a tensor back to the CPU. */
export const READ_BACK = 'read';

/** How to specialise a general program for one op, on any device. */
export interface Recipe {
  /** The values of its integer and boolean uniforms, in the order of their declarations. */
  integers: number[];
  /** Of the output, and then of each sampler's texture. */
  formats: TextureFormat[];
  /** The width and height of the same, as TF.js laid them out. */
  sides: number[][];
  /** What its draws cost, in turns of a fragment's loop. */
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
  /** Only of our general programs, heaviest first. */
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
  /** With `genericShaders`, which texts of ours it holds. Absent for those of the first release. */
  shaderRevision?: string;
}

/** What to compile. It is a hint: a wrong one wastes time and changes no answer. */
export interface Manifest {
  format: 'tfjs-warmup';
  version: 1;
  environment: Environment;
  ops: Op[];
  programs: ProgramEntry[];
}
