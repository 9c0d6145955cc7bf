import type { Undo } from '../util/hook.js';
import type { Backend } from './engine.js';

/** A second instance of a GPU backend, whose shaders are new to every cache. */
export interface ColdCopy {
  instance: Backend;
  dispose: Undo;
}

export interface ColdCopyOptions {
  /** A number to write into each shader, in a test that no compiler can decide. */
  salt: number;
  onCompile(): void;
}
