import type { DrawState, TextureFormat } from '../manifest.js';
import type { Operand, Shader } from '../glsl/kernel.js';
import type { ShaderSource, Uniform } from '../glsl/source.js';
import type { Variant } from '../build/wish.js';
import { Specialisation } from './specialisation.js';
import { textureState } from './stand-ins.js';

/** What a draw and a texel cost besides the turns of a fragment's loop, in such turns. */
const DRAW_COST = 4000;
const TEXEL_COST = 8;

export interface AllocatedOperand extends Operand {
  format: TextureFormat;
  /** The texture's real width and height, which on some drivers are larger. */
  allocated: [number, number];
}

/** A plan at one set of its op's own uniforms. */
export interface PlannedOp {
  uniforms: Uniform[];
  specialisation: Specialisation;
}

/** How one of our shaders draws on tensors that lie in one way. It holds no texture. */
export class Plan implements Variant {
  readonly source: string;
  readonly state: string;
  readonly exactState: string;
  readonly hasNewSides: boolean;
  /** For each texture unit, which input it gets. */
  readonly units: number[];
  readonly #shaderSource: ShaderSource;
  readonly #layouts: Uniform[];
  readonly #sides: [number, number][];
  readonly #texels: number;

  /** `mindsSides` is whether the driver is known to build for each kind of side. */
  constructor(
    source: ShaderSource,
    shader: Shader,
    inputs: AllocatedOperand[],
    output: AllocatedOperand,
    mindsSides: boolean,
  ) {
    this.#shaderSource = source;
    this.source = source.text;
    // A sampler with no input still needs a texture, and one like the others needs no new variant.
    this.units = source.samplers.map((name) =>
      Math.max(0, inputs.indexOf(shader.samplers[name] as AllocatedOperand)),
    );
    this.#sides = this.units.map((index) => inputs[index].allocated);
    this.#layouts = source.layouts(shader, output);
    this.#texels = output.width * output.height;
    const stateWith = (sides: [number, number][]): string => {
      const textures = this.units.map((index, unit) =>
        textureState(source.samplers[unit], inputs[index].format, ...sides[unit]),
      );
      return JSON.stringify({ output: output.format, inputs: textures } satisfies DrawState);
    };
    this.exactState = stateWith(this.#sides);
    this.state = mindsSides ? this.exactState : stateWith(this.units.map(() => [3, 3]));
    this.hasNewSides = !source.states.has(this.exactState);
    source.states.add(this.exactState);
  }

  forOp({ uniforms: values }: Shader): PlannedOp {
    const own = this.#shaderSource.uniforms(values);
    const uniforms = this.#layouts.concat(own);
    const cost = DRAW_COST + this.#texels * (TEXEL_COST + this.#shaderSource.turns(uniforms));
    const specialisation = new Specialisation(
      this.#shaderSource,
      uniforms,
      this.#sides,
      this.exactState,
      cost,
    );
    return { uniforms, specialisation };
  }
}
