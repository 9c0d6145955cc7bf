import type { Recipe, TextureFormat } from '../manifest.js';
import type { Operand, Shader } from '../glsl/kernel.js';
import type { ShaderSource, Uniform } from '../glsl/source.js';
import type { Variant } from '../build/wish.js';
import { Specialisation } from './specialisation.js';
import { drawStateOf } from './stand-ins.js';

export interface AllocatedOperand extends Operand {
  format: TextureFormat;
  /** The texture's real width and height, which on some drivers are larger. */
  allocated: [number, number];
}

/** A plan combined with one set of values for the op's own uniforms. */
export interface PlannedOp {
  uniforms: Uniform[];
  op: Specialisation;
}

/**
 * The text, draw state and layout uniforms with which a shader of ours draws tensors of given layouts. A plan
 * holds no texture, so it can be reused in every frame.
 */
export class Plan implements Variant {
  readonly source: string;
  readonly state: string;
  readonly exactState: string;
  readonly hasNewSides: boolean;
  /** For each texture unit, the index of the input that is bound to it. */
  readonly units: number[];
  readonly #shaderSource: ShaderSource;
  readonly #layouts: Uniform[];
  readonly #sides: [number, number][];
  readonly #textures: Pick<Recipe, 'formats' | 'sides'>;

  /**
   * `mindsSides` is true if the driver is known to build a program again for each mix of power-of-two sides.
   * Otherwise `state` treats every side as 3, which stands for "not a power of two".
   */
  constructor(
    source: ShaderSource,
    shader: Shader,
    inputs: AllocatedOperand[],
    output: AllocatedOperand,
    mindsSides: boolean,
  ) {
    this.#shaderSource = source;
    this.source = source.text;
    // An unused sampler still needs a texture. It gets the first input, which adds no new format to the draw
    // state.
    this.units = source.samplers.map((name) =>
      Math.max(0, inputs.indexOf(shader.samplers[name] as AllocatedOperand)),
    );
    this.#sides = this.units.map((index) => inputs[index].allocated);
    this.#layouts = source.layouts(shader, output);
    const textures = [output, ...this.units.map((index) => inputs[index])];
    const formats = textures.map(({ format }) => format);
    this.#textures = { formats, sides: textures.map(({ width, height }) => [width, height]) };
    this.exactState = drawStateOf(source.samplers, formats, this.#sides);
    this.state = mindsSides
      ? this.exactState
      : drawStateOf(
          source.samplers,
          formats,
          this.units.map(() => [3, 3]),
        );
    this.hasNewSides = !source.states.has(this.exactState);
    source.states.add(this.exactState);
  }

  forOp({ uniforms: values }: Shader): PlannedOp {
    const source = this.#shaderSource;
    const uniforms = this.#layouts.concat(source.uniforms(values));
    const recipe = { integers: source.integersOf(uniforms), ...this.#textures };
    return { uniforms, op: new Specialisation(source, recipe, this.#sides) };
  }
}
