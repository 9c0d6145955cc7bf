import type { Uniform, UniformMethod } from '../webgl/draw.js';
import type { UniformValues } from './kernel.js';
import { withPrelude } from './prelude.js';

/** A kernel's text as a whole shader, with what it declares. */
export class ShaderSource {
  readonly text: string;
  readonly samplers: string[] = [];
  /** Each mix of formats and kinds of side that it has been given to draw with. */
  readonly states = new Set<string>();
  readonly #methods = new Map<string, UniformMethod>();

  constructor(body: string, distrustsIsNan: boolean) {
    this.text = withPrelude(body, distrustsIsNan);
    const place = /#define Place (\w+)/.exec(body)?.[1];
    for (const [, declared, name] of this.text.matchAll(/\buniform (\w+) (\w+);/g)) {
      const type = declared === 'Place' ? place! : declared;
      const size = /\d$/.exec(type)?.[0];
      const kind = /^[ib]/.test(type) ? 'i' : 'f';
      if (type === 'sampler2D') this.samplers.push(name);
      else this.#methods.set(name, `uniform${size ?? 1}${kind}${size ? 'v' : ''}` as UniformMethod);
    }
  }

  /** The GL calls that set these values and the samplers. A value that is not declared is dropped. */
  uniforms(values: UniformValues): Uniform[] {
    const calls = this.samplers.map((name, unit): Uniform => [name, 'uniform1i', unit]);
    for (const [name, method] of this.#methods) {
      // An op of TF.js's gets its NaN as a uniform, which no compiler can optimise away.
      const value = name === 'NAN' ? NaN : values[name];
      if (value === undefined) continue;
      const List = method.endsWith('iv') ? Int32Array : Float32Array;
      calls.push([name, method, typeof value === 'object' ? new List(value as number[]) : value]);
    }
    return calls;
  }
}
