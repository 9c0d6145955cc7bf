import type { Undo } from '../util/hook.js';
import type { Backend } from './engine.js';

/** A second instance of a GPU backend, whose shaders are new to every cache. */
export interface ColdCopy {
  instance: Backend;
  dispose: Undo;
}

export interface ColdCopyOptions {
  /**
   * A number that makes each shader's text unique. It goes into a condition that no compiler can
   * optimise away.
   */
  salt: number;
  onCompile(): void;
}
