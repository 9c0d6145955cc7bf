import { hash } from '../util/hash.js';
import { inputUniforms } from './inputs.js';
import type { Operand, Shader, UniformValues } from './kernel.js';
import { outputLayout } from './layout.js';
import { loopBoundsIn } from './loops.js';

/** A uniform's name, the GL method that sets it, and that method's values. */
export type Uniform = [name: string, method: UniformMethod, ...values: unknown[]];

export type UniformMethod = `uniform${1 | 2 | 3 | 4}${'f' | 'i'}${'' | 'v'}`;

export const DECLARATION = /\buniform (\w+) (\w+);/g;

/**
 * The value of an integer uniform that the op does not set. Read as a layout, 255 is all seven flags and a width
 * of 1, so nothing divides by 0.
 */
const UNSET = 255;
/** A recipe holds no floats, so a check gives float uniforms these arbitrary values, which are exact and near 1. */
const ANY_FLOATS = [0.5, 0.75, 1, 1.25];

const sizeOf = (method: UniformMethod): number => +method['uniform'.length];
const isInteger = (method: UniformMethod): boolean => /\di/.test(method);

/** The full text of a shader of ours, with its declared uniforms. Converts between values, GL calls and recipes. */
export class ShaderSource {
  readonly text: string;
  /** A hash of the text, for use in keys. */
  readonly name: string;
  readonly samplers: string[] = [];
  /** The exact draw states for which this shader has had a plan made. */
  readonly states = new Set<string>();
  readonly #methods = new Map<string, UniformMethod>();
  /** Where each integer uniform starts among a recipe's integers. */
  readonly #places = new Map<string, number>();
  readonly #loopBounds: string[];
  integerCount = 0;

  constructor(text: string) {
    this.text = text;
    this.name = hash(text);
    this.#loopBounds = loopBoundsIn(text);
    for (const [, type, name] of this.text.matchAll(DECLARATION)) {
      const size = /\d$/.exec(type)?.[0];
      const kind = /^[ib]/.test(type) ? 'i' : 'f';
      if (type === 'sampler2D') this.samplers.push(name);
      else this.#methods.set(name, `uniform${size ?? 1}${kind}${size ? 'v' : ''}` as UniformMethod);
    }
    for (const [name, method] of this.#methods) {
      if (!isInteger(method)) continue;
      this.#places.set(name, this.integerCount);
      this.integerCount += sizeOf(method);
    }
  }

  /** The GL calls that set the samplers' texture units and the tensors' layouts. */
  layouts({ samplers, output }: Omit<Shader, 'source'>, opOutput: Operand): Uniform[] {
    output ??= opOutput;
    const values: UniformValues = {
      outputLayout: outputLayout(output),
      isProbe: false,
      outputLanes: output.packed ? 4 : 1,
      // An op of TF.js's gets its NaN as a uniform, which no compiler can optimise away.
      NAN: NaN,
    };
    for (const [name, input] of Object.entries(samplers)) {
      if (input) Object.assign(values, inputUniforms(name, input, output));
    }
    return [...this.#units, ...this.uniforms(values)];
  }

  /** The GL calls that set these values. A value whose uniform the shader does not declare is dropped. */
  uniforms(values: UniformValues = {}): Uniform[] {
    const calls: Uniform[] = [];
    for (const name in values) {
      const [method, value] = [this.#methods.get(name), values[name]];
      if (method) {
        calls.push([name, method, typeof value === 'object' ? value.map(Number) : +value]);
      }
    }
    return calls;
  }

  /** The integers that these calls set, as a recipe holds them. */
  integersOf(uniforms: Uniform[]): number[] {
    const integers: number[] = Array(this.integerCount).fill(UNSET);
    for (const [name, , value] of uniforms) {
      const place = this.#places.get(name);
      if (place !== undefined) {
        [value].flat().forEach((it, i) => (integers[place + i] = (it as number) | 0));
      }
    }
    return integers;
  }

  /** The GL calls that set every declared uniform, given a recipe's integers. */
  uniformsOf(integers: number[]): Uniform[] {
    const calls = [...this.#methods].map(([name, method]): Uniform => {
      const [size, place] = [sizeOf(method), this.#places.get(name)];
      const values =
        place === undefined ? ANY_FLOATS.slice(0, size) : integers.slice(place, place + size);
      return [name, method, name === 'NAN' ? NaN : size > 1 ? values : values[0]];
    });
    return [...this.#units, ...calls];
  }

  /** About how many times a fragment runs its innermost loop. */
  turns(integers: number[]): number {
    return this.#loopBounds.reduce(
      (product, name) => product * integers[this.#places.get(name)!],
      1,
    );
  }

  get #units(): Uniform[] {
    return this.samplers.map((name, unit) => [name, 'uniform1i', unit]);
  }
}
