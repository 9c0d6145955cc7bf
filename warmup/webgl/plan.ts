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

/** A plan at one set of its op's own uniforms. */
export interface PlannedOp {
  uniforms: Uniform[];
  op: Specialisation;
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
  readonly #textures: Pick<Recipe, 'formats' | 'sides'>;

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
