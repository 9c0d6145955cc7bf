import type { ProgramUse } from '../program-use.js';
import type { DrawCall } from './program.js';
import type { Specialisation } from './specialisation.js';

/** All that one draw needs, so that it can run at any later time. */
export interface Draw extends ProgramUse, DrawCall {
  /** True if the draw's plan was the first to use this text with `exactState`. A dry run never skips such a draw. */
  hasNewSides?: boolean;
  /** Only for our own shaders: the op being drawn, which may have a specialised program. */
  op?: Specialisation;
  /**
   * Only for our own shaders: makes the draw with TF.js's shader instead, if ours fails to link or fails its
   * check.
   */
  fallback?(): void;
}
