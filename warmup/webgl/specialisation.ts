import type { Variant } from '../build/wish.js';
import type { SpecialisableOp } from '../program-use.js';
import { isWellFormed } from '../glsl/loops.js';
import { familyOf } from '../glsl/probes.js';
import { ShaderSource } from '../glsl/source.js';
import { specialise } from '../glsl/specialise.js';
import type { ProgramEntry, Recipe } from '../manifest.js';
import { allocatedSides } from './allocations.js';
import type { DrawCall } from './program.js';
import type { GlResources } from './resources.js';
import { drawStateOf, formatOn } from './stand-ins.js';

/**
 * Rough overheads of a draw and of a texel, in iterations of a fragment's inner loop. They only weigh draws
 * against each other, and keep a tiny draw or a shader with no loop from counting as free.
 */
const DRAW_COST = 4000;
const TEXEL_COST = 8;

/** An estimate of a draw's work, by which a frame's time is shared among its draws. */
export const costOf = (texels: number, turns = 0): number =>
  DRAW_COST + texels * (TEXEL_COST + turns);

/** One op at one set of integers, and the specialised program that it could have. */
export class Specialisation implements Variant, SpecialisableOp {
  readonly general: ShaderSource;
  readonly recipe: Omit<Recipe, 'work'>;
  /** The width and height of each input's texture, as this driver allocates it. */
  readonly sides: number[][];
  readonly key: string;
  readonly cost: number;
  isInUse = false;
  /** True once a real op has had these integers. Integers known only from a manifest's recipe may be nonsense. */
  isReal = false;
  /** The number of the app's latest frame that drew this op. */
  lastFrame = -Infinity;
  /** The textures of the op's last draw, which its check may borrow. */
  output?: WebGLTexture;
  inputs: WebGLTexture[] = [];
  #source?: string;
  #state?: string;

  constructor(general: ShaderSource, recipe: Omit<Recipe, 'work'>, sides: number[][]) {
    const { integers, formats, sides: [[width, height]] } = recipe; // prettier-ignore
    this.general = general;
    this.recipe = recipe;
    this.sides = sides;
    this.key = `${general.name}|${integers}|${formats}|${height}|${sides}`;
    this.cost = costOf(width * height, general.turns(integers));
  }

  /** The specialised text. It is generated lazily, because a fast GPU never needs it. */
  get source(): string {
    const { general, recipe, sides } = this;
    return (this.#source ??= specialise(general.text, general.uniformsOf(recipe.integers), sides));
  }

  get state(): string {
    return (this.#state ??= drawStateOf(this.general.samplers, this.recipe.formats, this.sides));
  }

  /** Whether `source` has been generated. Until then, no program can have been built from this object. */
  get isWritten(): boolean {
    return !!this.#source;
  }

  noteTextures({ output, inputs }: DrawCall): void {
    this.output = output;
    this.inputs = inputs;
  }
}

/** Turns a manifest's valid recipes into ops for this driver, heaviest first, up to the driver's limit. */
export function specialisationsOf(entries: ProgramEntry[], driver: GlResources): Specialisation[] {
  const found = entries.flatMap(({ source, recipes = [] }) => {
    if (!recipes.length || !familyOf(source) || !isWellFormed(source)) return [];
    const general = new ShaderSource(source);
    const fits = ({ integers, formats, sides }: Recipe): boolean =>
      integers.length === general.integerCount &&
      [formats, sides].every(({ length }) => length === general.samplers.length + 1);
    return recipes.filter(fits).map((recipe) => ({ general, recipe }));
  });
  return found
    .sort((a, b) => b.recipe.work - a.recipe.work)
    .slice(0, driver.maxSpecialised)
    .map(({ general, recipe }) => {
      const formats = recipe.formats.map((format) => formatOn(driver, format));
      const allocated = recipe.sides.map((sides, index) =>
        allocatedSides(driver, formats[index], sides),
      );
      return new Specialisation(general, { ...recipe, formats }, allocated.slice(1));
    });
}
