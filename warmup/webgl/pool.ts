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

  has(source: string): boolean {
    return !!this.#programs.peek(source);
  }

  /** The driver's log, if it refused this text. */
  errorOf(source: string): string | undefined {
    return this.#programs.peek(source)?.error;
  }

  /** Takes in a program that TF.js has linked. */
  adopt(source: string, handle: WebGLProgram): void {
    this.#programs.set(source, new Program(this.#rig, source, handle));
  }

  /** The program that would draw this, if its link has started. */
  find(variant: Variant): Program | undefined {
    return this.#programs.get(this.#textFor(variant));
  }

  isWarm(variant: Variant): boolean {
    return !!this.find(variant)?.isWarm(variant.state);
  }

  /** The program that would draw this. Its link is started if need be. */
  startLink(variant: Variant): Program {
    const known = this.find(variant);
    if (known) return known;
    const source = this.#textFor(variant);
    const program = this.#programs.set(source, new Program(this.#rig, source));
    this.#onLink(source);
    return program;
  }

  /** Draws, linking first if need be. Gives the driver's log if no program links. */
  draw(draw: Draw): string | undefined {
    const program = this.startLink(draw);
    program.finishLink();
    if (!program.error) return void program.draw(draw);
    if (draw.fallback && program.source !== draw.fallback) return this.draw(draw);
    // The next use tries again, since a driver may also fail for want of memory.
    this.#programs.delete(program.source);
    return program.error;
  }

  clear(): void {
    this.#programs.clear();
  }

  #textFor({ source, fallback }: Variant): string {
    return fallback && this.errorOf(source) ? fallback : source;
  }
}
