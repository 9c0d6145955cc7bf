import { hash } from '../util/hash.js';
import { inputUniforms } from './inputs.js';
import type { Operand, Shader, UniformValues } from './kernel.js';
import { outputLayout } from './layout.js';
import { loopBoundsIn } from './loops.js';

/** A uniform's name, the GL method that sets it, and that method's values. */
export type Uniform = [name: string, method: UniformMethod, ...values: unknown[]];

export type UniformMethod = `uniform${1 | 2 | 3 | 4}${'f' | 'i'}${'' | 'v'}`;

export const DECLARATION = /\buniform (\w+) (\w+);/g;

/** A whole shader of ours, with what it declares. */
export class ShaderSource {
  readonly text: string;
  /** Short, for keys. */
  readonly name: string;
  readonly samplers: string[] = [];
  /** Each mix of formats and kinds of side that it has been given to draw with. */
  readonly states = new Set<string>();
  readonly #methods = new Map<string, UniformMethod>();
  readonly #loopBounds: string[];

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
  }

  /** The GL calls that say where a shader's tensors are. */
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
    const units = this.samplers.map((name, unit): Uniform => [name, 'uniform1i', unit]);
    return [...units, ...this.uniforms(values)];
  }

  /** The GL calls that set these values. One that is not declared is dropped. */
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

  /** About how many times a fragment runs its innermost loop. */
  turns(uniforms: Uniform[]): number {
    const bounds = uniforms.filter(([name]) => this.#loopBounds.includes(name));
    return bounds.reduce((product, [, , bound]) => product * (bound as number), 1);
  }
}
