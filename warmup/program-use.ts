// What a device reports about each draw, for recordings and for specialising.

import type { Variant } from './build/wish.js';
import type { Recipe } from './manifest.js';

/** An op that one of our general programs draws, and that could have a specialised program. */
export interface SpecialisableOp {
  readonly general: { readonly text: string };
  readonly recipe: Omit<Recipe, 'work'>;
  /** The estimated work of one draw. */
  readonly cost: number;
  /** Whether the app's last draw of this op used the specialised program. */
  readonly isInUse: boolean;
}

/** One draw or dispatch, as far as it is recorded. */
export interface ProgramUse extends Variant {
  readonly op?: SpecialisableOp;
}
