import type { ProgramEntry } from '../cache/manifest.js';
import type { WarmupError, WarningCode } from './error.js';
import type { Undo } from './util/hook.js';

/** One use of a shader. */
export interface ProgramUse {
  source: string;
  /** The draw state as JSON, on WebGL. */
  state?: string;
}

/** Work outside any warm-up that had to be compiled, or that only a replay had built. */
export interface LateUse extends ProgramUse {
  /** False where only the draw state was new, or where a replay had built the program. */
  linked: boolean;
  /** Of the program's inputs. */
  shapes?: number[][];
}

/** A warm-up, as a device sees it. */
export interface Client {
  /** Whether it wants the next task, and not the next idle time. */
  readonly eager: boolean;
  used(use: ProgramUse): void;
  compiled(source: string): void;
  /** The driver refused one of our shaders, and TF.js's took its place. */
  refused(source: string): void;
  /** Says that the backlog has become shorter. */
  advanced(): void;
  warn(code: WarningCode, message: string): void;
  fail(error: WarmupError): void;
}

/** Where warnings go. One that outlives its call must hold neither the session nor the model. */
export interface WarningSink {
  add(code: WarningCode, message: string): void;
}

/** What a warm-up needs from a backend. One device stands for one backend instance. */
export interface Device {
  /** Absent where the backend has no shaders for us to schedule. */
  readonly language?: ProgramEntry['language'];
  /** Whether ops that are not warm yet get our shape-free shaders. */
  readonly genericShaders: boolean;
  /** How many programs, or draw states of programs, are waiting to be compiled. */
  readonly backlog: number;
  /** The backlog at which a warm-up should wait before it asks for more. */
  readonly window: number;
  /** How many programs it holds. */
  readonly programCount: number;
  /** How many draws ops have asked for. A replay's do not count. */
  readonly drawCount: number;
  /** Whether a warm-up is active, or work is waiting its turn. */
  readonly isBusy: boolean;
  /** Whether its backend has been removed, or its GPU lost. */
  readonly isClosed: boolean;
  useGenericShaders(on: boolean): void;
  /** Whether, outside any warm-up too, a new program compiles without blocking. */
  deferMisses(on: boolean): void;
  /** Defers compiling until the result is called. */
  join(client: Client): Undo;
  /** Says who hears of trouble that comes while no warm-up is active. The latest call decides. */
  warnLater(warnings: WarningSink): void;
  onMiss(listener: (use: LateUse) => void): Undo;
  /** Runs ops that the app did not call for, and so at a time when it expects no GPU work. */
  inBackground<T>(work: () => T): T;
  /** Runs ops whose results nobody will look at, so that the device need not compute them. */
  sketch<T>(work: () => T): T;
  /** Resolves once all the work submitted so far has run. */
  drained(): Promise<unknown>;
  /** Starts compiling a manifest's entry. */
  replay(entry: ProgramEntry, onFailure: () => void): void;
  /**
   * Builds the programs that most models need, until an op draws or they are no longer wanted. Nothing
   * waits for them.
   */
  buildCommon(isWanted: () => boolean, onStart?: (source: string) => void): void;
  has(source: string): boolean;
  /** Whether the driver refused this text of ours, so that TF.js's draws in its place. */
  wasRefused(source: string): boolean;
  /** Whether the data lives in a GPU resource. */
  onGpu(dataId: object): boolean;
  /** Whether reading the data means waiting for the GPU. */
  mustDownload(dataId: object): boolean;
}

/** The device of a backend that has nothing for us to schedule. */
export function plainDevice(onJoin?: (client: Client) => void): Device {
  const nothing = (): void => {};
  return {
    genericShaders: false,
    backlog: 0,
    window: Infinity,
    programCount: 0,
    drawCount: 0,
    isBusy: false,
    isClosed: false,
    useGenericShaders: nothing,
    deferMisses: nothing,
    join(client) {
      onJoin?.(client);
      return nothing;
    },
    warnLater: nothing,
    onMiss: () => nothing,
    inBackground: (work) => work(),
    sketch: (work) => work(),
    drained: async () => {},
    replay: nothing,
    buildCommon: nothing,
    has: () => true,
    wasRefused: () => false,
    onGpu: () => false,
    mustDownload: () => false,
  };
}
