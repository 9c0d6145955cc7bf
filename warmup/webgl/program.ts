import type { Uniform } from '../glsl/source.js';
import { areSameItems } from '../util/values.js';
import { TRIANGLES, type GlResources } from './resources.js';

/** What a program draws with. */
export interface DrawCall {
  output: WebGLTexture;
  width: number;
  height: number;
  /** By texture unit. */
  inputs: WebGLTexture[];
  uniforms: Uniform[];
}

/** The names of a shader's uniforms. Assumes one uniform in each declaration, as in our shaders and TF.js's. */
const uniformNamesIn = (source: string): string[] =>
  Array.from(source.matchAll(/\buniform\s+(?:\w+\s+)+(\w+)\s*[;[]/g), ([, name]) => name);

/** One uniform of a program. */
interface Slot {
  location: WebGLUniformLocation | null;
  isSampler: boolean;
  /** The call that last set this uniform. */
  last?: Uniform;
}

/** Whether two calls that set one uniform pass the same numbers, or the same list of them. */
function areSame(a: Uniform, b: Uniform): boolean {
  const first = a[2];
  const second = b[2];
  return typeof first === 'object' && typeof second === 'object'
    ? areSameItems(first as number[], second as number[])
    : areSameItems(a, b);
}

/** One linked, or linking, WebGL program. */
export class Program {
  readonly source: string;
  readonly #resources: GlResources;
  readonly #handle: WebGLProgram;
  /** Absent for a program that TF.js linked before our hooks were installed, and still owns. */
  readonly #shader?: WebGLShader;
  readonly #slots = new Map<string, Slot>();
  readonly #samplers: Set<string>;
  readonly #drawnStates = new Set<string>();
  /** Whether the shader reads the interpolated `resultUV`, and so must be drawn with TF.js's two triangles. */
  readonly #readsUv: boolean;
  #vertexArray?: WebGLVertexArrayObject;
  #error?: string;
  /** The uniforms of the last draw. */
  #uniforms?: Uniform[];
  /** The texture units that the shader sampled in the last draw. */
  #units: number[] = [];

  /** Starts compiling and linking, unless given TF.js's `handle`, and waits for neither. */
  constructor(resources: GlResources, source: string, handle?: WebGLProgram) {
    this.source = source;
    this.#resources = resources;
    this.#samplers = new Set(Array.from(source.matchAll(/sampler2D\s+(\w+)/g), ([, name]) => name));
    this.#readsUv = source.includes('in vec2 resultUV');
    const { program, shader } = handle ? { program: handle } : resources.link(source);
    this.#handle = program;
    this.#shader = shader;
  }

  /** Whether `finishLink` has run. */
  get isSettled(): boolean {
    return !!(this.#vertexArray ?? this.#error);
  }

  /** Why the program cannot be used: the driver's log of a failed link, or the reason for a failed check. */
  get error(): string | undefined {
    return this.#error;
  }

  get hasDrawn(): boolean {
    return this.#drawnStates.size > 0;
  }

  /** Whether a draw with this state would find its machine code built. */
  isBuilt(state: string): boolean {
    // TF.js has already drawn with an adopted program. Its text fixes its shapes, so the first state that we are
    // asked about is taken to be the state of that draw.
    if (!this.#shader && !this.#drawnStates.size) this.#drawnStates.add(state);
    return !this.#error && this.#drawnStates.has(state);
  }

  noteBuilt(state: string): void {
    this.#drawnStates.add(state);
  }

  refuse(reason: string): void {
    this.#error = reason;
  }

  mayFinishLink(): boolean {
    return this.#resources.mayFinishLink(this.#handle);
  }

  /** Makes the driver wait for the link, without blocking the page's thread. See `savesOnlyAwaitedLinks`. */
  awaitLinkInDriver(): void {
    this.#resources.gl.validateProgram(this.#handle);
  }

  /** Blocks while the link, or any earlier command, is running. */
  finishLink(): void {
    const { gl } = this.#resources;
    if (this.isSettled) return;
    if (gl.getProgramParameter(this.#handle, gl.LINK_STATUS)) {
      this.#vertexArray = this.#resources.vertexArrayFor(this.#handle);
      // In Safari each look-up waits for all earlier commands, so at a draw it would wait for a build.
      for (const name of uniformNamesIn(this.source)) this.#slotOf(name);
    } else {
      const log = this.#shader && gl.getShaderInfoLog(this.#shader);
      this.#error = log || gl.getProgramInfoLog(this.#handle) || 'The driver gave no reason.';
    }
  }

  /** The link must have succeeded. */
  draw({ output, width, height, inputs, uniforms }: DrawCall, firstRow = 0): void {
    const { gl } = this.#resources;
    this.#resources.target(output);
    gl.useProgram(this.#handle);
    if (uniforms !== this.#uniforms) this.#setUniforms(uniforms);
    for (const unit of this.#units) {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, inputs[unit]);
    }
    this.#cover(width, height, firstRow);
  }

  dispose(): void {
    const { gl } = this.#resources;
    // Setting an error keeps `finishLink` from querying a deleted program.
    if (!this.isSettled) this.#error = 'It was deleted.';
    if (this.#vertexArray) gl.deleteVertexArray(this.#vertexArray);
    if (!this.#shader) return;
    gl.deleteShader(this.#shader);
    gl.deleteProgram(this.#handle);
  }

  /** A program keeps its uniforms, so only those that have changed are sent. */
  #setUniforms(uniforms: Uniform[]): void {
    const { gl } = this.#resources;
    this.#uniforms = uniforms;
    this.#units = [];
    for (const uniform of uniforms) {
      const slot = this.#slotOf(uniform[0]);
      if (!slot.location) continue;
      if (slot.isSampler) this.#units.push(uniform[2] as number);
      if (slot.last && areSame(uniform, slot.last)) continue;
      slot.last = uniform;
      const set = gl[uniform[1]] as (...args: unknown[]) => void;
      // Nearly all calls have one value, and a spread would add about 5% to a frame's JavaScript time.
      if (uniform.length === 3) set.call(gl, slot.location, uniform[2]);
      else set.call(gl, slot.location, ...uniform.slice(2));
    }
  }

  /** Runs the current program on each texel of a rectangle. */
  #cover(width: number, height: number, firstRow: number): void {
    const { gl } = this.#resources;
    // Two triangles shade the texels along their shared edge twice. One triangle of twice the size avoids that.
    const scale =
      this.#readsUv || 2 * Math.max(width, height) > this.#resources.maxViewport ? 1 : 2;
    gl.viewport(0, height - scale * height, scale * width, scale * height);
    gl.scissor(0, firstRow, width, height - firstRow);
    gl.bindVertexArray(this.#vertexArray!);
    gl.drawElements(gl.TRIANGLES, TRIANGLES.length / scale, gl.UNSIGNED_SHORT, 0);
    gl.bindVertexArray(null);
  }

  #slotOf(name: string): Slot {
    let slot = this.#slots.get(name);
    if (!slot) {
      // TF.js also sets uniforms that its text does not declare. Searching the text saves a GL query, which may
      // block.
      const isNamed = new RegExp(`\\buniform\\b[^;]*\\b${/^\w*/.exec(name)}\\b`).test(this.source);
      const location = isNamed ? this.#resources.gl.getUniformLocation(this.#handle, name) : null;
      this.#slots.set(name, (slot = { location, isSampler: this.#samplers.has(name) }));
    }
    return slot;
  }
}
