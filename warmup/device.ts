import type { ProgramEntry } from '../cache/manifest.js';
import type { WarmupError, WarningCode } from './error.js';
import type { Undo } from './util/hook.js';

/** One use of a shader. */
export interface ProgramUse {
  source: string;
  /** The draw state as JSON, on WebGL. */
  state?: string;
}

/** A warm-up, as a device sees it. */
export interface Client {
  readonly eager: boolean;
  /** Whether the code that is running now may be broken off and run again. */
  readonly breakable: boolean;
  /** Whether the running code's results will be thrown away unread, so that one texel of each will do. */
  readonly sketching: boolean;
  /** Breaks the running code off, to be run again once `wait` settles. */
  breakOff(wait: Promise<unknown>): never;
  used(use: ProgramUse): void;
  compiled(source: string): void;
  /** Says that the backlog has become shorter. */
  advanced(): void;
  warn(code: WarningCode, message: string): void;
  fail(error: WarmupError): void;
}

/** Work that had to be compiled while no warm-up was active. */
export interface LateUse extends ProgramUse {
  /** False where only the draw state was new. */
  linked: boolean;
  /** Of the program's inputs. */
  shapes?: number[][];
}

/** What a warm-up needs from a backend. One device stands for one backend instance. */
export interface Device {
  readonly language?: ProgramEntry['language'];
  /** Whether ops that are not warm yet get shape-free shaders. */
  generic: boolean;
  /** How many programs, or draw states of programs, are waiting to be compiled. */
  readonly backlog: number;
  /** How many programs it holds. */
  readonly programs: number;
  readonly missListeners: Set<(use: LateUse) => void>;
  /** Defers compiling until the result is called. */
  join(client: Client): Undo;
  /** Resolves once all the work submitted so far has run. */
  drained(): Promise<unknown>;
  /** Starts compiling a manifest's entry. */
  replay(entry: ProgramEntry, onFailure: () => void): void;
  has(source: string): boolean;
  /** Whether the data lives in a GPU resource. */
  onGpu(dataId: object): boolean;
  /** Whether reading the data means waiting for the GPU. */
  mustDownload(dataId: object): boolean;
}

/** How many programs compile side by side, and so how far a warm-up runs ahead of the GPU. */
export function compileWindow(): number {
  return Math.min(8, Math.max(3, globalThis.navigator?.hardwareConcurrency ?? 0));
}

/** The device of a backend that has nothing for us to schedule. */
export function plainDevice(onJoin?: (client: Client) => void): Device {
  return {
    generic: false,
    backlog: 0,
    programs: 0,
    missListeners: new Set(),
    join(client) {
      onJoin?.(client);
      return () => {};
    },
    drained: async () => {},
    replay() {},
    has: () => true,
    onGpu: () => false,
    mustDownload: () => false,
  };
}
