import { Verdicts } from './verdicts.js';

/**
 * The settings of one backend: whether our shaders or TF.js's draw, and whether a miss compiles
 * without blocking.
 */
export class Policy {
  readonly verdicts = new Verdicts();
  wantsOwnShaders = false;
  /** Whether, outside any warm-up too, a new program compiles without blocking. */
  defersMisses = false;
  readonly #turns = { wantsOwnShaders: 0, defersMisses: 0 };

  /** Whether ops that are not warm yet get our shaders. */
  get usesOwnShaders(): boolean {
    return this.wantsOwnShaders && !this.verdicts.hasFailed;
  }

  /**
   * Changes a setting, unless a later call has set it. `turn` numbers the calls in the order in
   * which the app made them, since they may reach the backend in another order.
   */
  decide(turn: number, setting: 'wantsOwnShaders' | 'defersMisses', value: boolean): void {
    if (turn < this.#turns[setting]) return;
    this.#turns[setting] = turn;
    this[setting] = value;
  }
}
