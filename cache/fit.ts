// Trims a manifest to the size limits before it is stored, so that the parser will accept it later.

import { countMarks } from './json.js';
import { LIMITS, STORE_LIMITS } from './limits.js';
import type { Environment, Manifest, ProgramEntry } from '../warmup/manifest.js';
import * as parse from './parse.js';

/**
 * The fractions of a manifest's size limit that each list may take. Programs get the most, since
 * they are what is replayed. The eighth that remains is ample for the environment.
 */
const SHARES = { programs: 0.625, ops: 0.25 };

const shorten = (name: string): string => name.slice(0, LIMITS.nameLength);

/** The items that `read` accepts. Asking the parser itself keeps writer and reader in step. */
function readable<T>(items: T[], read: (item: T, path: string) => unknown): T[] {
  return items.filter((item) => {
    try {
      read(item, '');
      return true;
    } catch {
      return false;
    }
  });
}

/** The last items whose costs add up to `most` or less. One that is too costly alone is skipped. */
function lastWithin<T>(items: T[], most: number, costOf: (item: T) => number): T[] {
  const kept: T[] = [];
  let total = 0;
  for (const item of [...items].reverse()) {
    const cost = costOf(item);
    if (cost > most) continue;
    total += cost;
    if (total > most) break;
    kept.push(item);
  }
  return kept.reverse();
}

/** How much of a manifest file's size limits an item takes, from 0 to 1. */
function shareOf(item: object): number {
  const text = `${JSON.stringify(item)},`;
  const bytes = new TextEncoder().encode(text).length;
  return Math.max(bytes / LIMITS.bytes, countMarks(text) / LIMITS.marks);
}

function fitSettings<T>(settings: Record<string, T>): Record<string, T> {
  const entries = readable(Object.entries(settings), ([name, value], path) =>
    parse.scalars({ [name]: value }, path),
  );
  return Object.fromEntries(entries.slice(0, LIMITS.settings));
}

export function fitEnvironment(environment: Environment): Environment {
  return {
    ...environment,
    tfjs: shorten(environment.tfjs),
    backend: shorten(environment.backend),
    flags: fitSettings(environment.flags),
    limits: fitSettings(environment.limits),
  };
}

function fitPrograms(all: ProgramEntry[]): ProgramEntry[] {
  const heaviest = new Set(
    readable(
      all.flatMap(({ recipes = [] }) => recipes),
      parse.recipe,
    )
      .sort((a, b) => b.work - a.work)
      .slice(0, STORE_LIMITS.recipesPerRecord),
  );
  const trimmed = all.map(({ recipes, ...entry }) => ({
    ...entry,
    ...(recipes?.length && {
      recipes: [...heaviest].filter((it) => recipes.includes(it)).map((it) => parse.recipe(it, '')),
    }),
    kernel: shorten(entry.kernel),
    draws: readable(entry.draws, parse.drawState).slice(-LIMITS.drawsPerProgram),
  }));
  const programs = lastWithin(
    readable(trimmed, parse.program).slice(-LIMITS.programs),
    STORE_LIMITS.sourcePerRecord,
    ({ source }) => source.length,
  );
  return lastWithin(programs, SHARES.programs, shareOf);
}

/**
 * Cuts a manifest to what we read back, from the store or from a file. A manifest is a hint, so
 * leaving an entry out costs only time. Where a list is too long, its first entries go.
 */
export function fitManifest(manifest: Manifest): Manifest {
  const named = manifest.ops.map((op) => ({ ...op, kernel: shorten(op.kernel) }));
  return {
    ...manifest,
    environment: fitEnvironment(manifest.environment),
    ops: lastWithin(readable(named, parse.op).slice(-LIMITS.ops), SHARES.ops, shareOf),
    programs: fitPrograms(manifest.programs),
  };
}
