import type { Op } from '../../cache/manifest.js';
import type { LateUse } from '../../warmup/device.js';
import { Journal } from '../../warmup/session/journal.js';
import type { MissWatcher } from '../../warmup/session/misses.js';
import { sleep } from '../../warmup/util/scheduler.js';
import type { Miss } from '../options.js';
import { saveJournal, type Destination } from './save.js';

/** Misses come in bursts, and one write serves a burst. */
const BURST_MS = 50;

const pendingWrites = new Set<Promise<unknown>>();

/** Resolves once the misses so far are stored. */
export const learned = (): Promise<unknown> => Promise.allSettled(pendingWrites);

/** After a warm-up, tells the app of each miss and stores it for the next visit. */
export class Learner implements MissWatcher {
  readonly #onMiss?: (miss: Miss) => void;
  #destination?: Destination;
  #burst?: Journal;

  /** With no destination, nothing is stored. */
  constructor(destination?: Destination, onMiss?: (miss: Miss) => void) {
    this.#destination = destination;
    this.#onMiss = onMiss;
  }

  missed(use: LateUse, op: Op): void {
    if (this.#destination) {
      this.#burst ??= this.#startBurst(this.#destination);
      this.#burst.addOp(op);
      this.#burst.addProgram(this.#destination.device, use, op.kernel);
    }
    const { kernel, inputShapes, outputShapes } = op;
    if (use.linked) this.#onMiss?.(structuredClone({ kernel, inputShapes, outputShapes }));
  }

  #startBurst(destination: Destination): Journal {
    const burst = new Journal();
    const writing: Promise<unknown> = sleep(BURST_MS)
      .then(() => {
        this.#burst = undefined;
        return saveJournal(destination, burst);
      })
      // There is no report left to warn in, and no point in trying again.
      .catch(() => (this.#destination = undefined))
      .then(() => pendingWrites.delete(writing));
    pendingWrites.add(writing);
    return burst;
  }
}
