import { Verdicts } from './verdicts.js';

/** Whose shaders draw on one backend, and whether a miss may wait. */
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

  /** Calls may reach the backend in any order, and the one that was made last decides. */
  decide(turn: number, setting: 'wantsOwnShaders' | 'defersMisses', value: boolean): void {
    if (turn < this.#turns[setting]) return;
    this.#turns[setting] = turn;
    this[setting] = value;
  }
}
