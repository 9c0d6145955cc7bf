import type { Variant } from '../build/wish.js';
import type { ShaderSource, Uniform } from '../glsl/source.js';
import { specialise } from '../glsl/specialise.js';

/** An op that has been around for this long is likely to stay. */
export const LASTING_MS = 1000;

/** One op at one set of integers: the program that it could have, and how much the app has run it. */
export class Specialisation implements Variant {
  readonly key: string;
  readonly state: string;
  /** Of one draw, in turns of a fragment's loop. */
  readonly cost: number;
  frames = 0;
  lastFrame = -1;
  /** As of `lastFrame`. */
  recentWork = 0;
  firstAt?: number;
  lastAt = 0;
  readonly #write: () => string;
  #source?: string;

  constructor(
    general: ShaderSource,
    uniforms: Uniform[],
    sides: number[][],
    state: string,
    cost: number,
  ) {
    const integers = uniforms.filter(([, method]) => method.includes('i', 7));
    this.key = `${general.name}|${integers}|${sides}|${state}`;
    this.state = state;
    this.cost = cost;
    this.#write = () => specialise(general.text, uniforms, sides);
  }

  get source(): string {
    return (this.#source ??= this.#write());
  }

  /** Only a text that has been asked for can have a program. */
  get isWritten(): boolean {
    return !!this.#source;
  }

  get isFleeting(): boolean {
    return this.lastAt - this.firstAt! < LASTING_MS;
  }
}
