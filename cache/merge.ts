// Merges a new manifest into a stored one, and defines when two entries are the same.

import { fitEnvironment, fitManifest } from './fit.js';
import type { Environment, Manifest, Op, ProgramEntry, Recipe } from '../warmup/manifest.js';

/** Whether programs that were recorded in one environment are of use in the other. */
export function sameEnvironment(a: Environment, b: Environment): boolean {
  const known = a.tfjs !== 'unknown' && b.tfjs !== 'unknown';
  const text = (e: Environment): string =>
    JSON.stringify([
      known && e.tfjs,
      e.backend,
      e.flags,
      e.limits,
      e.genericShaders,
      e.shaderRevision,
    ]);
  // A stored environment has been cut to the size limits, so both are cut before they are compared.
  return text(fitEnvironment(a)) === text(fitEnvironment(b));
}

/** Removes duplicates, keeping the last item that has each key, in that item's position. */
function latest<T>(items: T[], keyOf: (item: T) => string): T[] {
  const byKey = new Map<string, T>();
  for (const item of items) {
    byKey.delete(keyOf(item));
    byKey.set(keyOf(item), item);
  }
  return [...byKey.values()];
}

export const keyOfOp = (op: Op): string =>
  JSON.stringify([op.kernel, op.inputShapes, op.outputShapes]);

export const keyOfRecipe = ({ integers, formats, sides }: Recipe): string =>
  `${integers}|${formats}|${sides}`;

/**
 * Halves a stored recipe's work at each merge, so that recipes that are no longer used give way to
 * new ones. Below 1000 loop turns, which is a negligible draw, the recipe is dropped.
 */
const fade = (recipe: Recipe): Recipe[] =>
  recipe.work < 1000 ? [] : [{ ...recipe, work: Math.floor(recipe.work / 2) }];

/**
 * Gives the entries of `older` and then of `newer`, without duplicates. Past the limits, the least
 * recently used go. `older` is ignored if it is of another environment.
 */
export function mergeManifests(older: Manifest | undefined, newer: Manifest): Manifest {
  const base = older && sameEnvironment(older.environment, newer.environment) ? older : undefined;
  const held = base?.programs.map((it) =>
    it.recipes ? { ...it, recipes: it.recipes.flatMap(fade) } : it,
  );
  const programs = new Map<string, ProgramEntry>();
  for (const entry of [...(held ?? []), ...newer.programs]) {
    const known = programs.get(entry.source);
    const draws = latest([...(known?.draws ?? []), ...entry.draws], JSON.stringify);
    const recipes = latest([...(known?.recipes ?? []), ...(entry.recipes ?? [])], keyOfRecipe);
    programs.delete(entry.source);
    programs.set(entry.source, { ...entry, draws, recipes: recipes.length ? recipes : undefined });
  }
  const ops = latest([...(base?.ops ?? []), ...newer.ops], keyOfOp);
  return fitManifest({ ...newer, ops, programs: [...programs.values()] });
}
