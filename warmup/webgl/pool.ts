import { Lru } from '../lru.js';
import type { Draw } from './draw.js';

const MAX_PROGRAMS = 2048;

// The names are those that TF.js's fragment shaders and linked programs expect.
const VERTEX_SOURCE = `#version 300 es
in vec3 clipSpacePos;in vec2 uv;out vec2 resultUV;
void main(){resultUV=uv;gl_Position=vec4(clipSpacePos,1);}`;

export interface Program {
  source: string;
  /** Whether the shader depends on where the corners of the triangles are. */
  readsUv: boolean;
  /** The draw states that it has drawn with. */
  drawn: Set<string>;
  locations: Map<string, WebGLUniformLocation | null>;
  /** Set once the link has started. */
  handle?: WebGLProgram;
  shader?: WebGLShader;
  /** Set once the link has succeeded. */
  vertexArray?: WebGLVertexArrayObject;
  /** The driver's log, once the link has failed. */
  error?: string;
  /** TF.js linked it before we came, and still owns it. */
  borrowed?: boolean;
}

/** The programs of one GL context, one for each shader text, and the means to draw with them. */
export class Pool {
  readonly programs = new Lru<Program>(MAX_PROGRAMS, (program) => this.release(program));
  onLink?: (source: string) => void;
  private readonly parallel: KHR_parallel_shader_compile | null;
  private readonly maxViewport: number;
  private readonly framebuffer: WebGLFramebuffer;
  private readonly buffers: WebGLBuffer[];
  private vertexShader?: WebGLShader;

  constructor(readonly gl: WebGL2RenderingContext) {
    this.parallel = gl.getExtension('KHR_parallel_shader_compile');
    this.maxViewport = Math.min(...(gl.getParameter(gl.MAX_VIEWPORT_DIMS) ?? [0]));
    this.framebuffer = gl.createFramebuffer();
    this.buffers = [gl.createBuffer(), gl.createBuffer()];
  }

  get(source: string): Program {
    return this.programs.obtain(source, () => ({
      source,
      readsUv: source.includes('in vec2 resultUV'),
      drawn: new Set(),
      locations: new Map(),
    }));
  }

  has(source: string): boolean {
    return !!this.programs.entries.get(source)?.handle;
  }

  programFor({ source, fallback }: Draw): Program {
    const program = this.get(source);
    return program.error && fallback ? this.get(fallback) : program;
  }

  isWarm(draw: Draw): boolean {
    return this.programFor(draw).drawn.has(draw.state);
  }

  /** Starts compiling and linking, and asks nothing that would wait for either. */
  startLink(program: Program): void {
    if (program.handle) return;
    const { gl } = this;
    const handle = gl.createProgram();
    gl.attachShader(handle, (this.vertexShader ??= this.compile(gl.VERTEX_SHADER, VERTEX_SOURCE)));
    gl.attachShader(handle, (program.shader = this.compile(gl.FRAGMENT_SHADER, program.source)));
    gl.linkProgram(handle);
    program.handle = handle;
    this.onLink?.(program.source);
  }

  /** Without the parallel-compile extension, a fence that follows the link is the only sign. */
  mayFinishLink({ handle }: Program): boolean {
    const { gl, parallel } = this;
    return (
      !!handle && (!parallel || gl.getProgramParameter(handle, parallel.COMPLETION_STATUS_KHR))
    );
  }

  /** Sets `vertexArray` or `error`. Blocks while the link, or any earlier command, is running. */
  finishLink(program: Program): void {
    if (program.vertexArray || program.error) return;
    this.startLink(program);
    const { gl } = this;
    const { handle, shader } = program;
    if (!gl.getProgramParameter(handle!, gl.LINK_STATUS)) {
      program.error =
        (shader && gl.getShaderInfoLog(shader)) || gl.getProgramInfoLog(handle!) || 'no log';
      return;
    }
    gl.bindVertexArray((program.vertexArray = gl.createVertexArray()));
    // The same two triangles as TF.js's, so that `resultUV` is interpolated to the same values.
    const corners = [-1, 1, 0, 1, -1, -1, 0, 0, 1, 1, 1, 1, 1, -1, 1, 0];
    this.fill(0, gl.ARRAY_BUFFER, new Float32Array(corners));
    this.fill(1, gl.ELEMENT_ARRAY_BUFFER, new Uint16Array([0, 1, 2, 2, 1, 3]));
    ['clipSpacePos', 'uv'].forEach((name, index) => {
      const location = gl.getAttribLocation(handle!, name);
      if (location < 0) return;
      gl.vertexAttribPointer(location, 2, gl.FLOAT, false, 16, 8 * index);
      gl.enableVertexAttribArray(location);
    });
    gl.bindVertexArray(null);
  }

  /** Draws, linking first if need be. Gives the driver's log if the program does not link. */
  draw(draw: Draw): string | undefined {
    const { gl } = this;
    const program = this.programFor(draw);
    this.finishLink(program);
    const { handle, locations, error } = program;
    if (error) {
      if (draw.fallback && program.source !== draw.fallback) return this.draw(draw);
      this.programs.evict(program.source);
      return error;
    }
    this.target(draw.output);
    const { width, height } = draw;
    // One triangle of twice the size spares the texels on the diagonal, which two shade twice.
    const oneTriangle = !program.readsUv && 2 * Math.max(width, height) <= this.maxViewport;
    if (oneTriangle) gl.viewport(0, -height, 2 * width, 2 * height);
    else gl.viewport(0, 0, width, height);
    gl.scissor(0, 0, width, height);
    gl.useProgram(handle!);
    draw.inputs.forEach((texture, unit) => {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, texture);
    });
    for (const [name, method, ...values] of draw.uniforms) {
      if (!locations.has(name)) locations.set(name, gl.getUniformLocation(handle!, name));
      const location = locations.get(name);
      if (location) (gl[method] as (...args: unknown[]) => void)(location, ...values);
    }
    gl.bindVertexArray(program.vertexArray!);
    gl.drawElements(gl.TRIANGLES, oneTriangle ? 3 : 6, gl.UNSIGNED_SHORT, 0);
    gl.bindVertexArray(null);
    program.drawn.add(draw.state);
  }

  /** Makes a texture the target of draws and the source of reads. */
  target(texture: WebGLTexture): void {
    const { gl } = this;
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  }

  dispose(): void {
    const { gl } = this;
    this.programs.clear();
    gl.deleteFramebuffer(this.framebuffer);
    gl.deleteShader(this.vertexShader ?? null);
    for (const buffer of this.buffers) gl.deleteBuffer(buffer);
  }

  private fill(index: number, target: GLenum, data: ArrayBufferView): void {
    this.gl.bindBuffer(target, this.buffers[index]);
    this.gl.bufferData(target, data, this.gl.STATIC_DRAW);
  }

  private compile(type: GLenum, source: string): WebGLShader {
    const shader = this.gl.createShader(type)!;
    this.gl.shaderSource(shader, source);
    this.gl.compileShader(shader);
    return shader;
  }

  private release(program: Program): void {
    this.gl.deleteVertexArray(program.vertexArray ?? null);
    this.gl.deleteShader(program.shader ?? null);
    if (!program.borrowed) this.gl.deleteProgram(program.handle ?? null);
  }
}
