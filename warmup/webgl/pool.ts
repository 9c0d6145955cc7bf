import { Lru } from '../util/lru.js';
import type { Draw } from './draw.js';
import { programCalls, type Program, type ProgramCalls } from './programs.js';

const MAX_PROGRAMS = 2048;

export interface PooledProgram extends Program {
  /** The draw states that it has drawn with. */
  drawn: Set<string>;
  /** TF.js linked it before we came, and still owns it. */
  borrowed?: boolean;
}

export const isSettled = ({ linked, error }: Program): boolean => !!(linked ?? error);

/** The programs of one GL context, one for each shader text. */
export class Pool {
  readonly programs = new Lru<PooledProgram>(MAX_PROGRAMS, (program) => this.release(program));
  readonly calls: ProgramCalls;
  onLink?: (source: string) => void;

  constructor(readonly gl: WebGL2RenderingContext) {
    this.calls = programCalls(gl);
  }

  get(source: string): PooledProgram {
    return this.programs.obtain(source, () => ({ source, drawn: new Set() }));
  }

  has(source: string): boolean {
    return !!this.programs.entries.get(source)?.handle;
  }

  programFor({ source, fallback }: Draw): PooledProgram {
    const program = this.get(source);
    return program.error && fallback ? this.get(fallback) : program;
  }

  isWarm(draw: Draw): boolean {
    return this.programFor(draw).drawn.has(draw.state);
  }

  startLink(program: Program): void {
    if (program.handle) return;
    this.calls.startLink(program);
    this.onLink?.(program.source);
  }

  finishLink(program: Program): void {
    this.startLink(program);
    if (!isSettled(program)) this.calls.finishLink(program);
  }

  /** Draws, linking first if need be. Gives the driver's log if the program does not link. */
  draw(draw: Draw): string | undefined {
    const program = this.programFor(draw);
    this.finishLink(program);
    if (program.error) {
      if (draw.fallback && program.source !== draw.fallback) return this.draw(draw);
      this.programs.evict(program.source);
      return program.error;
    }
    this.calls.draw(program, draw);
    program.drawn.add(draw.state);
  }

  private release({ linked, shader, handle, borrowed }: PooledProgram): void {
    if (linked) this.gl.deleteVertexArray(linked.vertexArray);
    if (shader) this.gl.deleteShader(shader);
    if (handle && !borrowed) this.gl.deleteProgram(handle);
  }
}
