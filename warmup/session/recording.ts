import type { Variant } from '../build/wish.js';
import { READ_BACK } from '../manifest.js';
import type { DrawState, Environment, Manifest, Op, ProgramEntry } from '../manifest.js';
import type { Device } from '../device.js';

interface SeenProgram {
  kernel: string;
  states: Set<string>;
  /** The last one that it ran on. */
  device: Device;
}

/** The ops and programs that some work has used. */
export class Recording {
  readonly #ops = new Map<string, Op>();
  readonly #programs = new Map<string, SeenProgram>();
  readonly #parent?: Recording;

  /** A parent hears of each program at once, but of the ops only at `commit`. */
  constructor(parent?: Recording) {
    this.#parent = parent;
  }

  /** In order of first use. */
  get ops(): Op[] {
    return [...this.#ops.values()];
  }

  get sources(): string[] {
    return [...this.#programs.keys()];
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
    const seen = this.#programs.get(use.source) ?? { kernel, states: new Set(), device };
    seen.device = device;
    if (use.state) seen.states.add(use.state);
    this.#programs.set(use.source, seen);
    this.#parent?.addProgram(device, use, kernel);
  }

  addAll(other: Recording): void {
    for (const op of other.#ops.values()) this.addOp(op);
    for (const [source, { device, kernel, states }] of other.#programs) {
      for (const state of [undefined, ...states]) {
        this.addProgram(device, { source, state }, kernel);
      }
    }
  }

  /** Gives the parent the ops. Work that is run again is never committed, so it counts once. */
  commit(): void {
    for (const op of this.#ops.values()) this.#parent!.addOp(op);
  }

  /** The programs that ran on one device, as a manifest holds them. */
  entriesOf(device: Device): ProgramEntry[] {
    return [...this.#programs]
      .filter(([, seen]) => seen.device === device)
      .map(([source, { kernel, states }]) => ({
        language: device.language!,
        kernel,
        source,
        draws: [...states].map((state) => JSON.parse(state) as DrawState),
      }));
  }
}

/** What these have used on one device, the last as the most recent. */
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
