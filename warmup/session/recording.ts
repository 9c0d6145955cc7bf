import type { Variant } from '../build/wish.js';
import { READ_BACK } from '../manifest.js';
import type { DrawState, Environment, Manifest, Op, ProgramEntry, Recipe } from '../manifest.js';
import type { Device } from '../device.js';
import type { ProgramUse, SpecialisableOp } from '../program-use.js';

interface SeenProgram {
  kernel: string;
  states: Set<string>;
  /** The device on which the program last ran. */
  device: Device;
}

/** The ops and programs that some work has used. */
export class Recording {
  readonly #ops = new Map<string, Op>();
  readonly #programs = new Map<string, SeenProgram>();
  /** What the draws of each op with a general program have cost. */
  readonly #work = new Map<SpecialisableOp, number>();
  readonly #parent?: Recording;
  #variants = 0;

  /**
   * A `parent` recording gets each program at once, but gets the ops and their work only at
   * `commit`.
   */
  constructor(parent?: Recording) {
    this.#parent = parent;
  }

  /** The recorded ops, in order of first use. */
  get ops(): Op[] {
    return [...this.#ops.values()];
  }

  get sources(): string[] {
    return [...this.#programs.keys()];
  }

  /**
   * A count that grows with each new program, draw state and specialisable op, so that callers can
   * detect a change.
   */
  get size(): number {
    return this.#variants + this.#work.size;
  }

  get isEmpty(): boolean {
    return !this.#ops.size && !this.#programs.size;
  }

  addOp(op: Op): void {
    const key = JSON.stringify([op.kernel, op.inputShapes, op.outputShapes]);
    const known = this.#ops.get(key);
    if (known) known.count += op.count;
    else this.#ops.set(key, { ...op });
  }

  addProgram(device: Device, use: Variant, kernel = READ_BACK): void {
    let seen = this.#programs.get(use.source);
    if (!seen || (use.state && !seen.states.has(use.state))) this.#variants++;
    if (!seen) this.#programs.set(use.source, (seen = { kernel, states: new Set(), device }));
    seen.device = device;
    if (use.state) seen.states.add(use.state);
    this.#parent?.addProgram(device, use, kernel);
  }

  /** Notes a draw: its program, and its work. */
  addUse(device: Device, use: ProgramUse, kernel?: string): void {
    this.addProgram(device, use, kernel);
    if (use.op) this.#addWork(use.op, use.op.cost);
  }

  addWorkOf(other: Recording): void {
    for (const [op, work] of other.#work) this.#addWork(op, work);
  }

  /** The ops that could have a specialised program, heaviest first. */
  get specialisable(): SpecialisableOp[] {
    return [...this.#work].sort((a, b) => b[1] - a[1]).map(([op]) => op);
  }

  addAll(other: Recording): void {
    this.addWorkOf(other);
    for (const op of other.#ops.values()) this.addOp(op);
    for (const [source, { device, kernel, states }] of other.#programs) {
      for (const state of [undefined, ...states]) {
        this.addProgram(device, { source, state }, kernel);
      }
    }
  }

  /**
   * Adds the ops and their work to the parent. A run that will be repeated is not committed, so
   * each op counts once.
   */
  commit(): void {
    for (const op of this.#ops.values()) this.#parent!.addOp(op);
    this.#parent!.addWorkOf(this);
  }

  /** The programs that ran on one device, as a manifest holds them. */
  entriesOf(device: Device): ProgramEntry[] {
    const ops = this.specialisable;
    const recipeOf = (op: SpecialisableOp): Recipe => ({ ...op.recipe, work: this.#work.get(op)! });
    return [...this.#programs]
      .filter(([, seen]) => seen.device === device)
      .map(([source, { kernel, states }]) => ({
        language: device.language!,
        kernel,
        source,
        draws: [...states].map((state) => JSON.parse(state) as DrawState),
        recipes: ops.filter((op) => op.general.text === source).map(recipeOf),
      }));
  }

  #addWork(op: SpecialisableOp, work: number): void {
    this.#work.set(op, (this.#work.get(op) ?? 0) + work);
  }
}

/**
 * Makes a manifest of what the recordings used on one device. The last recording counts as the most
 * recent.
 */
export const manifestOf = (
  environment: Environment,
  device: Device,
  ...recordings: Recording[]
): Manifest => ({
  format: 'tfjs-warmup',
  version: 1,
  environment,
  ops: recordings.flatMap(({ ops }) => ops),
  programs: recordings.flatMap((recording) => recording.entriesOf(device)),
});
