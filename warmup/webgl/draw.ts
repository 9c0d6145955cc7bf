import type { ProgramUse } from '../program-use.js';
import type { DrawCall } from './program.js';
import type { Specialisation } from './specialisation.js';

/** All that one draw needs, so that it can run at any later time. */
export interface Draw extends ProgramUse, DrawCall {
  /** Whether the text has not met `exactState` yet. */
  hasNewSides?: boolean;
  /** Only for our own shaders: this very op, which may have a faster program. */
  op?: Specialisation;
  /** Only for our own shaders: has TF.js make the draw, should the driver refuse the text. */
  fallback?(): void;
}
