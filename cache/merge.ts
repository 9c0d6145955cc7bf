import { fitEnvironment, fitManifest } from './fit.js';
import type { Environment, Manifest, Op, ProgramEntry, Recipe } from '../warmup/manifest.js';

/** Whether programs recorded under one are of use under the other. */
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
  // One of the two may have been stored, and so cut to the limits.
  return text(fitEnvironment(a)) === text(fitEnvironment(b));
}

/** The last item of each key, in the order of those last items. */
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

/** A recipe counts for this much less at each write that has no use for it, until nothing is left. */
const fade = (recipe: Recipe): Recipe[] =>
  recipe.work < 1000 ? [] : [{ ...recipe, work: Math.floor(recipe.work / 2) }];

/** What is new, and before it what was held, each once. Past the limits, what has gone longest without use is dropped. */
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
