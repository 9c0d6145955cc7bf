import type { Variant } from '../build/wish.js';
import { Lru } from '../util/lru.js';
import type { Verdicts } from '../verdicts.js';
import { Checker } from './checker.js';
import { canCompare } from './compare.js';
import { Specialisation } from './specialisation.js';
import { Program } from './program.js';
import type { GlResources } from './resources.js';

/** Bounds the memory of an app whose shapes keep making new shader texts. Chosen with room to spare. */
const MAX_PROGRAMS = 2048;

/** The programs of one GL context, one for each shader text. */
export class ProgramCache {
  readonly checker: Checker;
  readonly #programs = new Lru<Program>(MAX_PROGRAMS, (program) => program.dispose());
  readonly #resources: GlResources;
  readonly #onLink: (source: string) => void;

  constructor(resources: GlResources, verdicts: Verdicts, onLink: (source: string) => void) {
    this.checker = new Checker(resources, verdicts);
    this.#resources = resources;
    this.#onLink = onLink;
  }

  get renderer(): string {
    return this.#resources.renderer;
  }

  get linksInParallel(): boolean {
    return !!this.#resources.parallelCompile;
  }

  /** Adds a program that TF.js linked before our hooks were installed. */
  adopt(source: string, handle: WebGLProgram): void {
    this.#programs.set(source, new Program(this.#resources, source, handle));
  }

  /** The program of a text, if its link has started. */
  find(source: string): Program | undefined {
    return this.#programs.peek(source);
  }

  isBuilt({ source, state }: Variant): boolean {
    return !!this.find(source)?.isBuilt(state!);
  }

  /** Whether a variant is built, or cannot be. */
  isDone(variant: Variant): boolean {
    if (this.isBuilt(variant) || this.find(variant.source)?.error) return true;
    if (!(variant instanceof Specialisation)) return false;
    const hasGeneral = !this.find(variant.general.text)?.error;
    return (
      !hasGeneral || !canCompare(variant, this.#resources.maxSide) || this.checker.rulesOut(variant)
    );
  }

  /**
   * The variant to build next for `variant`. A specialised program is checked against its general program, so
   * the general program comes first if it has not drawn yet.
   */
  firstFor(variant: Variant): Variant {
    if (!(variant instanceof Specialisation) || this.find(variant.general.text)?.hasDrawn) {
      return variant;
    }
    return this.checker.isDue(variant)
      ? { source: variant.general.text, state: variant.state }
      : variant;
  }

  /** The program of a text. Its link is started if need be. */
  startLink(source: string): Program {
    // Marking an entry as recently used costs time at each draw, so it is skipped while the cache is under half
    // full.
    const known = this.#programs.size < MAX_PROGRAMS / 2 && this.find(source);
    return (
      known ||
      this.#programs.obtain(source, () => {
        const program = new Program(this.#resources, source);
        this.#onLink(source);
        return program;
      })
    );
  }

  /** Whether a variant's program is linked, and waits for its first draw. */
  mayDraw(variant: Variant): boolean {
    const program = this.find(variant.source);
    return !!program?.isSettled && !this.isDone(variant) && !this.checker.isRunning(program);
  }

  /** Gives a variant its first draw, if its program is ready for that. */
  startBuild(variant: Variant): void {
    if (!this.mayDraw(variant)) return;
    const general = variant instanceof Specialisation ? this.find(variant.general.text) : undefined;
    this.checker.start(this.find(variant.source)!, variant, general);
  }

  /** Returns the program to draw a variant with now. This blocks if the program has yet to be linked or checked. */
  obtain(variant: Variant, inOwnState: (calls: () => void) => void): Program {
    const program = this.startLink(variant.source);
    program.finishLink();
    if (this.isDone(variant)) return program;
    if (!this.checker.isDue(variant)) program.noteBuilt(variant.state!);
    else {
      inOwnState(() => {
        this.checker.collect();
        this.startBuild(variant);
        this.checker.collect();
      });
    }
    return program;
  }

  delete(source: string): void {
    this.#programs.delete(source);
  }

  clear(): void {
    this.#programs.clear();
  }
}
