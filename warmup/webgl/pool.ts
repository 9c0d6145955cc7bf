import { Lru } from '../util/lru.js';
import type { Draw, Variant } from './draw.js';
import { Program } from './program.js';
import type { Rig } from './rig.js';

const MAX_PROGRAMS = 2048;

/** The programs of one GL context, one for each shader text. */
export class Pool {
  readonly #programs = new Lru<Program>(MAX_PROGRAMS, (program) => program.dispose());
  readonly #rig: Rig;
  readonly #onLink: (source: string) => void;

  constructor(rig: Rig, onLink: (source: string) => void) {
    this.#rig = rig;
    this.#onLink = onLink;
  }

  get size(): number {
    return this.#programs.size;
  }

  get linksInParallel(): boolean {
    return !!this.#rig.parallelCompile;
  }

  has(source: string): boolean {
    return !!this.#programs.peek(source);
  }

  /** Takes in a program that TF.js has linked. */
  adopt(source: string, handle: WebGLProgram): void {
    this.#programs.set(source, new Program(this.#rig, source, handle));
  }

  /** The program of a text, if its link has started. */
  find(source: string): Program | undefined {
    return this.#programs.get(source);
  }

  isWarm({ source, state }: Variant): boolean {
    return !!this.find(source)?.isWarm(state);
  }

  /** The program of a text. Its link is started if need be. */
  startLink(source: string): Program {
    const known = this.find(source);
    if (known) return known;
    const program = this.#programs.set(source, new Program(this.#rig, source));
    this.#onLink(source);
    return program;
  }

  /** Draws, linking first if need be. Gives the driver's log if the program does not link. */
  draw(draw: Draw): string | undefined {
    const program = this.startLink(draw.source);
    program.finishLink();
    if (!program.error) program.draw(draw);
    // With nothing to fall back on, the next use tries again: a driver may fail for want of memory.
    else if (!draw.fallback) this.#programs.delete(draw.source);
    return program.error;
  }

  delete(source: string): void {
    this.#programs.delete(source);
  }

  clear(): void {
    this.#programs.clear();
  }
}
