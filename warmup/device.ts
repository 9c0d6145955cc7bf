import type { ProgramEntry } from '../cache/manifest.js';
import type { Warning } from './error.js';
import type { Undo } from './util/hook.js';

/** The part of our work on a backend that depends on its graphics API. */
export interface Device {
  /** Absent where the backend has no shaders for us to schedule. */
  readonly language?: ProgramEntry['language'];
  /** Why that is, where the app should know. */
  readonly limitation?: Warning;
  /** How many programs, or draw states of programs, are waiting to be compiled. */
  readonly backlog: number;
  /** The backlog at which a warm-up should wait before it asks for more. */
  readonly window: number;
  readonly buildsInParallel?: boolean;
  /** How many draws ops have asked for. A replay's do not count. */
  readonly drawCount: number;
  /** Whether an op or a read is waiting. */
  readonly isBusy: boolean;
  /** Keeps the app's own calls to the API in order with a warm-up's, until the result is called. */
  guard(): Undo;
  /** Runs ops that the app did not call for, and so at a time when it expects no GPU work. */
  inBackground<T>(work: () => T): T;
  /** Runs ops whose results nobody will look at, so that the device need not compute them. */
  dryRun<T>(work: () => T): T;
  /** Resolves once all the work submitted so far has run. */
  drained(): Promise<unknown>;
  /** Starts compiling a manifest's entry. */
  replay(entry: ProgramEntry, onFailure: () => void): void;
  /** Compiles an entry so that no op waits for it, and gives up once it is not wanted. */
  buildAhead(entry: ProgramEntry, isWanted: () => boolean): Promise<unknown>;
  /** The programs that most models need, commonest first. */
  commonPrograms(): ProgramEntry[];
  has(source: string): boolean;
  /** Whether this text of ours cannot be used, so that TF.js's draws in its place. */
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
  drawCount: 0,
  isBusy: false,
  guard: () => nothing,
  inBackground: (work) => work(),
  dryRun: (work) => work(),
  drained: async () => {},
  replay: nothing,
  buildAhead: async () => {},
  commonPrograms: () => [],
  has: () => true,
  wasRefused: () => false,
  onGpu: () => false,
  mustDownload: () => false,
  release,
});
