import type { Op } from '../../cache/manifest.js';
import type { LateUse } from '../../warmup/device.js';
import type { MissWatcher } from '../../warmup/session/misses.js';
import type { Miss } from '../options.js';
import { burstJournal } from './burst.js';
import type { Destination } from './save.js';

/** After a warm-up, tells the app of each miss and stores it for the next visit. */
export class Learner implements MissWatcher {
  readonly #onMiss?: (miss: Miss) => void;
  readonly #destination?: Destination;

  /** With no destination, nothing is stored. */
  constructor(destination?: Destination, onMiss?: (miss: Miss) => void) {
    this.#destination = destination;
    this.#onMiss = onMiss;
  }

  missed(use: LateUse, op: Op): void {
    if (this.#destination) {
      const journal = burstJournal(this.#destination);
      journal?.addOp(op);
      journal?.addProgram(this.#destination.device, use, op.kernel);
    }
    const { kernel, inputShapes, outputShapes } = op;
    if (use.linked) this.#onMiss?.(structuredClone({ kernel, inputShapes, outputShapes }));
  }
}
