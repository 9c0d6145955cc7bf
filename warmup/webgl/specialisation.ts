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

/** What a draw and a texel cost besides the turns of a fragment's loop, in such turns. */
const DRAW_COST = 4000;
const TEXEL_COST = 8;

/** An estimate of a draw's work, by which a frame's time is shared among its draws. */
export const costOf = (texels: number, turns = 0): number =>
  DRAW_COST + texels * (TEXEL_COST + turns);

/** One op at one set of integers, and the specialised program that it could have. */
export class Specialisation implements Variant, SpecialisableOp {
  readonly general: ShaderSource;
  readonly recipe: Omit<Recipe, 'work'>;
  /** Of its inputs' textures, as this driver allocates them. */
  readonly sides: number[][];
  readonly key: string;
  readonly cost: number;
  isInUse = false;
  /** False while only a stored or shipped recipe vouches for its integers, which may then be nonsense. */
  isReal = false;
  /** The last of the app's frames that drew it. */
  lastFrame = -Infinity;
  /** The textures of its last draw, which its check may borrow. */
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

  /** It is written when it is first asked for, since on a quick GPU it never is. */
  get source(): string {
    const { general, recipe, sides } = this;
    return (this.#source ??= specialise(general.text, general.uniformsOf(recipe.integers), sides));
  }

  get state(): string {
    return (this.#state ??= drawStateOf(this.general.samplers, this.recipe.formats, this.sides));
  }

  /** Only a text that has been asked for can have a program. */
  get isWritten(): boolean {
    return !!this.#source;
  }

  noteTextures({ output, inputs }: DrawCall): void {
    this.output = output;
    this.inputs = inputs;
  }
}

/** What the recipes of a manifest's programs come to on this driver: the heaviest, as many as it may have. */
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
