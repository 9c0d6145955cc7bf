import type { DrawState } from '../../cache/manifest.js';
import { Lru } from '../util/lru.js';
import type { Verdicts } from '../verdicts.js';
import { Checker } from './checker.js';
import type { Draw, Uniform, Variant } from './draw.js';
import { Program } from './program.js';
import type { Rig } from './rig.js';
import { createTexture } from './stand-ins.js';

const MAX_PROGRAMS = 2048;

/** The programs of one GL context, one for each shader text. */
export class ProgramCache {
  readonly #programs = new Lru<Program>(MAX_PROGRAMS, (program) => program.dispose());
  readonly checker: Checker;
  readonly #inOwnState: (work: () => void) => void;
  readonly #rig: Rig;
  readonly #onLink: (source: string) => void;

  constructor(
    rig: Rig,
    verdicts: Verdicts,
    onLink: (source: string) => void,
    inOwnState: (work: () => void) => void,
  ) {
    this.#inOwnState = inOwnState;
    this.checker = new Checker(rig, verdicts);
    this.#rig = rig;
    this.#onLink = onLink;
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
    const program = this.find(source);
    return !!program?.isWarm(state) && !program.error;
  }

  /** The program of a text. Its link is started if need be. */
  startLink(source: string): Program {
    const known = this.find(source);
    if (known) return known;
    const program = this.#programs.set(source, new Program(this.#rig, source));
    this.#onLink(source);
    return program;
  }

  /** Draws, linking and checking first if need be. Gives the reason if the program cannot be used. */
  draw(draw: Draw): string | undefined {
    const program = this.startLink(draw.source);
    program.finishLink();
    const { checker } = this;
    if (checker.isRunning(program) || checker.isDue(program, draw)) {
      this.#inOwnState(() => {
        checker.collect();
        if (checker.isDue(program, draw)) checker.start(program, draw);
        checker.collect();
      });
    }
    if (!program.error) {
      program.draw(draw);
      program.noteBuilt(draw.state);
    }
    // With nothing to fall back on, the next use tries again: a driver may fail for want of memory.
    if (program.error && !draw.fallback) this.#programs.delete(draw.source);
    return program.error;
  }

  /** Draws one texel from tiny new textures, which makes the driver build what a real draw needs. */
  drawStandIn(source: string, state: DrawState): string | undefined {
    const { gl } = this.#rig;
    const variant = { source, state: JSON.stringify(state) };
    if (this.isWarm(variant)) return;
    const output = createTexture(gl, state.output, 1, 1);
    // A sampler that the manifest left out must not find the target there.
    gl.bindTexture(gl.TEXTURE_2D, null);
    const inputs = state.inputs.map((it) => createTexture(gl, it.format, it.width, it.height));
    const uniforms = state.inputs.map(({ name }, unit): Uniform => [name, 'uniform1i', unit]);
    const problem = this.draw({ ...variant, output, width: 1, height: 1, inputs, uniforms });
    for (const texture of [output, ...inputs]) gl.deleteTexture(texture);
    return problem;
  }

  delete(source: string): void {
    this.#programs.delete(source);
  }

  clear(): void {
    this.#programs.clear();
  }
}
