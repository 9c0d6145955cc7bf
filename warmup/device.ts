// The interface that hides the difference between WebGL and WebGPU from the rest of the library.

import type { ProgramEntry } from './manifest.js';
import { Wish, type Urgency, type Variant } from './build/wish.js';
import type { Calls } from './calls.js';
import type { Policy } from './policy.js';
import type { ProgramUse, SpecialisableOp } from './program-use.js';
import type { Warning } from './error.js';
import type { Undo } from './util/hook.js';

/** A draw outside any warm-up whose variant had to be built, or had been built only by a replay. */
export interface LateUse extends Variant {
  /** False where only the draw state was new, or where a replay had built the program. */
  linked: boolean;
  /** The shapes of the program's inputs. */
  shapes?: number[][];
}

/** What a device knows of its owner. */
export interface DeviceOwner {
  readonly policy: Policy;
  readonly calls: Calls;
  /** Reports that one more program has been linked. */
  linked(): void;
  missed(use: LateUse): void;
  /** Hears of each draw outside any warm-up. */
  onDraw?(use: ProgramUse): void;
}

/** What a call can ask of the specialiser, which builds the specialised programs. */
export interface Specialising {
  /** The share of the latest frame's work that specialised programs drew. */
  readonly share: number | null;
  /** The ops of a manifest's recipes, heaviest first. */
  opsOf(entries: ProgramEntry[]): SpecialisableOp[];
  /** Builds a manifest's specialised programs in idle time, for as long as each proves to be a cache hit. */
  recall(entries: ProgramEntry[]): Promise<void>;
  /**
   * Builds these ops' specialised programs, whether or not they would repay their cost. Resolves to
   * their number once no more can be built.
   */
  request(ops: SpecialisableOp[], isWanted?: () => boolean): Promise<number>;
}

/** The part of our work on a backend that depends on its graphics API. */
export interface Device {
  /** Absent where the backend has no shaders for us to schedule. */
  readonly language?: ProgramEntry['language'];
  /** The warning that explains why `language` is absent, if the app should know. */
  readonly limitation?: Warning;
  /** How many programs, or draw states of programs, ops are waiting for. */
  readonly backlog: number;
  /** The backlog at which a warm-up should wait before it asks for more. */
  readonly window: number;
  /** Present only on a device that can build specialised programs. */
  readonly specialiser?: Specialising;
  /**
   * Keeps the app's own graphics calls in order with queued work, until the returned function is
   * called.
   */
  guard(): Undo;
  /**
   * Runs ops that the app did not ask for, at a time when the app expects no GPU work from TF.js.
   */
  inBackground<T>(work: () => T): T;
  /** Runs ops whose results nobody will look at, so that the device need not compute them. */
  dryRun<T>(work: () => T): T;
  /** Resolves once all the work submitted so far has run. */
  drained(): Promise<unknown>;
  /** Puts a manifest's programs on the builder's list. */
  wish(urgency: Urgency, entries: ProgramEntry[]): Wish;
  /** Wishes for the programs that most models need, until the app draws and so shows what it needs. */
  guess(): Wish;
  /** Treats the app as idle at once. For callers that know that it is waiting for a download. */
  assumeIdle(): void;
  has(source: string): boolean;
  /** Whether the driver has refused this text. */
  wasRefused(source: string): boolean;
  /** Whether the data lives in a GPU resource. */
  onGpu(dataId: object): boolean;
  /** Whether reading the data means waiting for the GPU. */
  mustDownload(dataId: object): boolean;
  /** Runs what is queued, leaves every tensor as stock TF.js expects it, and takes the hooks off. */
  release(): void;
}

const nothing = (): void => {};

/** The device of a backend that has nothing for us to schedule. */
export const plainDevice = (limitation?: Warning, release = nothing): Device => ({
  limitation,
  backlog: 0,
  window: Infinity,
  guard: () => nothing,
  inBackground: (work) => work(),
  dryRun: (work) => work(),
  drained: async () => {},
  wish: (urgency) => new Wish(urgency),
  guess: () => new Wish('expected'),
  assumeIdle: nothing,
  has: () => true,
  wasRefused: () => false,
  onGpu: () => false,
  mustDownload: () => false,
  release,
});
