import { hash } from './hash.js';
import type { ProgramEntry } from './manifest.js';

/** A program goes once this many visits in a row have not used it. */
const MAX_IDLE_VISITS = 8;
/** A program is recent if one of this many last visits used it. */
const RECENT_VISITS = 2;
/** One visit cannot tell what will be used again, but this few misses are cheap to wait for. */
const FEW_MISSES = 16;

interface Use {
  /** How many visits used the program. */
  visits: number;
  /** How many visits have passed since the last of them. */
  idle: number;
  /** Whether that visit's warm-up needed it, and not only the app afterwards. */
  byTarget: boolean;
}

/** How the visits behind a record used its programs, each known by the hash of its text. */
export interface Usage {
  visits: number;
  programs: Record<string, Use>;
}

/** What the first release stored has no entry in the table. */
const UNKNOWN_USE: Use = { visits: 1, idle: 0, byTarget: false };

/** The table is only a hint, so a damaged entry counts as a missing one. */
function useOf(usage: Usage | undefined, name: string): Use {
  const use = usage?.programs?.[name];
  return use && use.visits >= 1 && use.idle >= 0 ? use : UNKNOWN_USE;
}

const visitsOf = (usage?: Usage): number => Number(usage?.visits) || 1;

/** What a warm-up does with a record's programs. */
export interface ReplayPlan {
  /** Those that the last visits used, with their targets' first. */
  recent: ProgramEntry[];
  /** Those among them that are worth waiting for. */
  awaited: Set<ProgramEntry>;
}

export function planReplay(programs: ProgramEntry[], usage?: Usage): ReplayPlan {
  const recent = programs
    .map((entry) => ({ ...useOf(usage, hash(entry.source)), entry }))
    .filter(({ idle }) => idle < RECENT_VISITS)
    .sort((a, b) => +b.byTarget - +a.byTarget || a.idle - b.idle);
  const misses = recent.filter(({ byTarget }) => !byTarget);
  const hasFewMisses = visitsOf(usage) === 1 && misses.length <= FEW_MISSES;
  const awaited = hasFewMisses ? misses : recent.filter(({ visits }) => visits > 1);
  return {
    recent: recent.map(({ entry }) => entry),
    awaited: new Set(awaited.map(({ entry }) => entry)),
  };
}

/** One visit to one record. However often it writes, it counts once for each program. */
export class Visit {
  /** The programs that it has been counted for. Absent until its first write. */
  #counted?: Set<string>;

  /**
   * Counts the use of `used` among a record's `programs`, and drops those that have aged out.
   * `before` is absent where the record starts afresh.
   */
  count(
    before: { usage?: Usage } | undefined,
    programs: ProgramEntry[],
    used: Map<string, { isNew: boolean; byTarget: boolean }>,
  ): { programs: ProgramEntry[]; usage: Usage } {
    // The record may have been cleared or replaced since this visit last wrote.
    if (!before?.usage) this.#counted = undefined;
    const passed = this.#counted ? 0 : 1;
    const counted = (this.#counted ??= new Set());
    const usage: Usage = { visits: before ? visitsOf(before.usage) + passed : 1, programs: {} };

    const kept = programs.filter(({ source }) => {
      const name = hash(source);
      const old = useOf(before?.usage, name);
      const now = used.get(source);
      let use = { ...old, idle: old.idle + passed };
      if (now) {
        const isAgain = counted.has(name);
        const visits = now.isNew ? 1 : old.visits + (isAgain ? 0 : 1);
        use = { visits, idle: 0, byTarget: now.byTarget || (isAgain && old.byTarget) };
        counted.add(name);
      }
      if (use.idle < MAX_IDLE_VISITS) usage.programs[name] = use;
      return name in usage.programs;
    });
    return { programs: kept, usage };
  }
}
