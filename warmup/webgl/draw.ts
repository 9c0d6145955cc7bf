import type { Usage } from './specialiser.js';

/** A uniform's name, the GL method that sets it, and that method's values. */
export type Uniform = [name: string, method: UniformMethod, ...values: unknown[]];

export type UniformMethod = `uniform${1 | 2 | 3 | 4}${'f' | 'i'}${'' | 'v'}`;

/** What a driver builds machine code for: a program, and the kinds of texture that it draws with. */
export interface Variant {
  source: string;
  /** The `DrawState` as JSON. */
  state: string;
  /** The same with the sides, where `state` leaves them out. A driver whose name is hidden may mind them. */
  exactState?: string;
}

/** What a program draws with. */
export interface DrawCall {
  output: WebGLTexture;
  width: number;
  height: number;
  /** By texture unit. */
  inputs: WebGLTexture[];
  uniforms: Uniform[];
}

/** All that one draw needs, so that it can run at any later time. */
export interface Draw extends Variant, DrawCall {
  /** Whether the text has not met `exactState` yet. */
  hasNewSides?: boolean;
  /** Only for our own shaders: the record of this very op, which may have a faster program. */
  usage?: Usage;
  /** Only for our own shaders: has TF.js make the draw, should the driver refuse the text. */
  fallback?(): void;
}
