import { fitEnvironment, fitManifest } from './fit.js';
import type { Environment, Manifest, Op, ProgramEntry } from '../warmup/manifest.js';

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

/** The union by content. Past the limits, what has gone longest without use is dropped. */
export function mergeManifests(older: Manifest | undefined, newer: Manifest): Manifest {
  const base = older && sameEnvironment(older.environment, newer.environment) ? older : undefined;
  const known = new Map(base?.programs.map(({ source, draws }) => [source, draws]));
  const withKnownDraws = (entry: ProgramEntry): ProgramEntry => {
    const draws = latest([...(known.get(entry.source) ?? []), ...entry.draws], JSON.stringify);
    return { ...entry, draws };
  };
  const programs = latest(
    [...(base?.programs ?? []), ...newer.programs],
    ({ source }) => source,
  ).map(withKnownDraws);
  const ops = latest([...(base?.ops ?? []), ...newer.ops], keyOfOp);
  return fitManifest({ ...newer, ops, programs });
}
