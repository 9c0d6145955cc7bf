import type { Variant } from '../build/wish.js';
import { familyOf } from '../glsl/probes.js';
import { ShaderSource } from '../glsl/source.js';
import { specialise } from '../glsl/specialise.js';
import type { ProgramEntry, Recipe } from '../manifest.js';
import { largerSide } from './driver.js';
import type { GlResources } from './resources.js';
import { drawStateOf, formatOn } from './stand-ins.js';

/** An op that has been around for this long is likely to stay. */
export const LASTING_MS = 1000;
/** What a draw and a texel cost besides the turns of a fragment's loop, in such turns. */
const DRAW_COST = 4000;
const TEXEL_COST = 8;

/** Building stops when the ops that are left have this share of the work together... */
const LEFT_SHARE = 0.02;
/** ...or when each has less than this. */
const LEAST_SHARE = 0.0005;

export const costOf = (texels: number, turns = 0): number =>
  DRAW_COST + texels * (TEXEL_COST + turns);

/** One op at one set of integers: the program that it could have, and how much the app has run it. */
export class Specialisation implements Variant {
  readonly general: ShaderSource;
  readonly recipe: Omit<Recipe, 'work'>;
  /** Of its inputs' textures, as this driver allocates them. */
  readonly sides: number[][];
  readonly key: string;
  readonly state: string;
  /** Of one draw. */
  readonly cost: number;
  /** Whether a warm-up, a manifest or an earlier visit has shown that it comes again. */
  isKnown = false;
  frames = 0;
  lastFrame = -1;
  /** As of `lastFrame`. */
  recentWork = 0;
  firstAt?: number;
  lastAt = 0;
  #source?: string;

  constructor(general: ShaderSource, recipe: Omit<Recipe, 'work'>, sides: number[][]) {
    const { integers, formats, sides: [[width, height]] } = recipe; // prettier-ignore
    this.general = general;
    this.recipe = recipe;
    this.sides = sides;
    this.key = `${general.name}|${integers}|${formats}|${height}|${sides}`;
    this.state = drawStateOf(general.samplers, formats, sides);
    this.cost = costOf(width * height, general.turns(integers));
  }

  get source(): string {
    const { general, recipe, sides } = this;
    return (this.#source ??= specialise(general.text, general.uniformsOf(recipe.integers), sides));
  }

  /** Only a text that has been asked for can have a program. */
  get isWritten(): boolean {
    return !!this.#source;
  }

  get isFleeting(): boolean {
    return !this.isKnown && this.lastAt - this.firstAt! < LASTING_MS;
  }
}

/** What the recipes of a manifest's programs come to on this driver, heaviest first. */
export function specialisationsOf(
  entries: ProgramEntry[],
  driver: GlResources,
): [Specialisation, Recipe][] {
  const found = entries.flatMap(({ source, recipes = [] }) => {
    if (!recipes.length || !familyOf(source)) return [];
    const general = new ShaderSource(source);
    const fits = ({ integers, formats, sides }: Recipe): boolean =>
      integers.length === general.integerCount &&
      [formats, sides].every(({ length }) => length === general.samplers.length + 1);
    return recipes.filter(fits).map((recipe): [Specialisation, Recipe] => {
      const formats = recipe.formats.map((format) => formatOn(driver, format));
      const allocated = recipe.sides.map((sides, index) =>
        driver.enlarges && formats[index] !== 'RGBA8' && !sides.includes(driver.maxSide)
          ? sides.map(largerSide)
          : sides,
      );
      return [new Specialisation(general, { ...recipe, formats }, allocated.slice(1)), recipe];
    });
  });
  return found.sort((a, b) => b[1].work - a[1].work);
}

/** Of ops and their work, those that are worth a program, heaviest first. */
export function worthBuilding(
  ops: [Specialisation, number][],
  totalWork: number,
  leftShare = LEFT_SHARE,
): Specialisation[] {
  let left = ops.reduce((sum, [, work]) => sum + work, 0);
  return ops
    .sort((a, b) => b[1] - a[1])
    .filter(([, work]) => {
      const isWorthIt = left > leftShare * totalWork && work >= LEAST_SHARE * totalWork;
      left -= work;
      return isWorthIt;
    })
    .map(([op]) => op);
}
