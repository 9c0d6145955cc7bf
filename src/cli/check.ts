// Compares a saved manifest with a fresh recording, for `record --check`.

import type { Environment, Manifest, Op, ProgramEntry } from '../../warmup/manifest.js';
import { keyOfOp, keyOfRecipe } from '../../cache/merge.js';
import { isCurrent } from '../../warmup/glsl/revision.js';
import { changedSettings } from '../../cache/shipped.js';

/** TF.js sets this flag by what the driver can do. */
const DRIVER_FLAG = 'WEBGL_RENDER_FLOAT32_ENABLED';

/**
 * Gives the second environment with the first one's GL limits and driver flag, so that a comparison
 * can ignore the driver.
 */
const onDriverOf = ({ flags, limits }: Environment, environment: Environment): Environment => ({
  ...environment,
  flags: { ...environment.flags, [DRIVER_FLAG]: flags[DRIVER_FLAG] },
  limits,
});

/**
 * Whether two manifests were recorded under the same GL limits. The limits decide how tensors are
 * laid out in textures, and so affect shader text.
 */
export const haveSameLimits = (a: Manifest, b: Manifest): boolean =>
  !changedSettings(a.environment, onDriverOf(b.environment, a.environment)).length;

function compare<T>(
  noun: string,
  [saved, fresh]: T[][],
  keyOf: (item: T) => string,
  show: (item: T) => string,
): string[] {
  const onlyIn = (items: T[], others: T[], say: (count: number) => string): string[] => {
    const keys = new Set(others.map(keyOf));
    const only = items.filter((item) => !keys.has(keyOf(item)));
    return only.length ? [`${say(only.length)}, such as ${show(only[0])}`] : [];
  };
  return [
    ...onlyIn(fresh, saved, (count) => `it lacks ${count} of the ${fresh.length} ${noun} needed`),
    ...onlyIn(saved, fresh, (count) => `it has no use for ${count} of its ${noun}`),
  ];
}

/** Describes each way in which a saved manifest differs from a fresh recording, ignoring order. */
export function differences(saved: Manifest, fresh: Manifest): string[] {
  const both = [saved, fresh];
  const showOp = ({ kernel, inputShapes }: Op): string =>
    `${kernel} on ${JSON.stringify(inputShapes)}`;
  const programs = compare<ProgramEntry>(
    'programs',
    both.map((manifest) => manifest.programs),
    ({ source }) => source,
    ({ kernel }) => `one for ${kernel}`,
  );
  const recipes = compare(
    'recipes',
    both.map(({ programs }) =>
      programs.flatMap(({ kernel, recipes = [] }) => recipes.map((it) => ({ ...it, kernel }))),
    ),
    keyOfRecipe,
    ({ kernel }) => `one for ${kernel}`,
  );
  // A manifest need not hold the recipes of its lightest ops, so missing recipes count as a fault
  // only if the saved manifest has none at all.
  const hasRecipes = saved.programs.some((program) => program.recipes?.length);
  const recipeFaults = recipes.filter((text) => !hasRecipes || !text.startsWith('it lacks'));
  return [
    ...(isCurrent(saved.environment)
      ? []
      : ['it holds the shaders of an older or newer tfjs-warmup']),
    ...changedSettings(saved.environment, onDriverOf(saved.environment, fresh.environment)),
    ...compare(
      'ops',
      both.map(({ ops }) => ops),
      keyOfOp,
      showOp,
    ),
    ...(haveSameLimits(saved, fresh) ? [...programs, ...recipeFaults] : []),
  ];
}
