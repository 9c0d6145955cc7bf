import type { DrawState, Op, ProgramEntry } from '../cache/manifest.js';
import type { ProgramUse } from './device.js';

/** The name for programs that run outside any kernel. They bring a tensor back to the CPU. */
export const READ_BACK = 'read';

/** What a warm-up has seen run. */
export class Journal {
  readonly ops = new Map<string, Op>();
  readonly compiled = new Set<string>();
  /** From a manifest: what was replayed, and what of that did not compile. */
  readonly replayed = new Set<string>();
  readonly refused = new Set<string>();
  readonly programs = new Map<string, { kernel: string; states: Set<string> }>();

  addOp(op: Op): void {
    const key = JSON.stringify([op.kernel, op.inputShapes, op.outputShapes]);
    const known = this.ops.get(key);
    if (known) known.count += op.count;
    else this.ops.set(key, structuredClone(op));
  }

  addProgram({ source, state }: ProgramUse, kernel = READ_BACK): void {
    const entry = this.programs.get(source) ?? { kernel, states: new Set() };
    if (state) entry.states.add(state);
    this.programs.set(source, entry);
  }

  addAll(other: Journal): void {
    for (const op of other.ops.values()) this.addOp(op);
    for (const [source, { kernel, states }] of other.programs) {
      for (const state of [undefined, ...states]) this.addProgram({ source, state }, kernel);
    }
  }

  entries(language: ProgramEntry['language']): ProgramEntry[] {
    return [...this.programs].map(([source, { kernel, states }]) => ({
      language,
      kernel,
      source,
      draws: [...states].map((state) => JSON.parse(state) as DrawState),
    }));
  }
}
