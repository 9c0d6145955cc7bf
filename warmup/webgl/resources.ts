import { glsl } from '../glsl/text.js';
import { maxSpecialisedOn, needsLargerSides, rendererOf } from './driver.js';
import { extensionsOf, type Extensions } from './extensions.js';

// The names are those that TF.js's fragment shaders and linked programs expect.
const VERTEX_SOURCE = glsl`#version 300 es
in vec3 clipSpacePos;
in vec2 uv;
out vec2 resultUV;
void main() {
  resultUV = uv;
  gl_Position = vec4(clipSpacePos, 1);
}`;

/**
 * The x, y, u and v of each corner. The triangles are TF.js's, so that `resultUV` is interpolated to the same
 * values.
 */
const CORNERS = [-1, 1, 0, 1, -1, -1, 0, 0, 1, 1, 1, 1, 1, -1, 1, 0];
export const TRIANGLES = [0, 1, 2, 2, 1, 3];

/** The GL objects that all our programs draw with. They share nothing with TF.js's own. */
export class GlResources {
  readonly gl: WebGL2RenderingContext;
  readonly renderer: string;
  /** Whether power-of-two texture sides are allocated larger on this driver. See `needsLargerSides`. */
  readonly enlarges: boolean;
  readonly drawsFloat32: boolean;
  readonly maxSpecialised: number;
  readonly parallelCompile: KHR_parallel_shader_compile | null;
  /**
   * ANGLE's cache key includes the enabled extensions, so a replay's context must enable the same set as a
   * page's.
   */
  readonly extensions: Extensions;
  readonly maxSide: number;
  readonly maxViewport: number;
  /** The textures of TF.js's that have been deleted or resized, and that a check must no longer borrow. */
  readonly retired = new WeakSet<WebGLTexture>();
  readonly #framebuffer: WebGLFramebuffer;
  readonly #corners: WebGLBuffer;
  readonly #triangles: WebGLBuffer;
  #vertexShader?: WebGLShader;

  constructor(gl: WebGL2RenderingContext) {
    this.gl = gl;
    this.renderer = rendererOf(gl);
    this.enlarges = needsLargerSides(this.renderer);
    this.drawsFloat32 = !!gl.getExtension('EXT_color_buffer_float');
    this.maxSpecialised = maxSpecialisedOn(this.renderer);
    this.parallelCompile = gl.getExtension('KHR_parallel_shader_compile');
    this.extensions = extensionsOf(gl);
    this.maxSide = gl.getParameter(gl.MAX_TEXTURE_SIZE);
    this.maxViewport = Math.min(...(gl.getParameter(gl.MAX_VIEWPORT_DIMS) ?? [0]));
    this.#framebuffer = gl.createFramebuffer();
    this.#corners = gl.createBuffer();
    this.#triangles = gl.createBuffer();
  }

  /** Starts compiling and linking a fragment shader, and waits for neither. */
  link(source: string): { program: WebGLProgram; shader: WebGLShader } {
    const { gl } = this;
    const program = gl.createProgram();
    const shader = this.#compile(gl.FRAGMENT_SHADER, source);
    this.#vertexShader ??= this.#compile(gl.VERTEX_SHADER, VERTEX_SOURCE);
    gl.attachShader(program, this.#vertexShader);
    gl.attachShader(program, shader);
    gl.linkProgram(program);
    return { program, shader };
  }

  /**
   * False while the driver reports the link as running. Without `KHR_parallel_shader_compile` this is always
   * true, and the caller must rely on a fence after the link.
   */
  mayFinishLink(program: WebGLProgram): boolean {
    const { gl, parallelCompile } = this;
    if (!parallelCompile) return true;
    return gl.getProgramParameter(program, parallelCompile.COMPLETION_STATUS_KHR) !== false;
  }

  dispose(): void {
    const { gl } = this;
    gl.deleteFramebuffer(this.#framebuffer);
    for (const buffer of [this.#corners, this.#triangles]) gl.deleteBuffer(buffer);
    gl.deleteShader(this.#vertexShader ?? null);
  }

  #compile(type: GLenum, source: string): WebGLShader {
    const shader = this.gl.createShader(type)!;
    this.gl.shaderSource(shader, source);
    this.gl.compileShader(shader);
    return shader;
  }

  /** Makes a texture the target of draws and the source of reads. */
  target(texture: WebGLTexture): void {
    const { gl } = this;
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  }

  /** The linker chooses where a program's attributes are, so each program has its own array. */
  vertexArrayFor(program: WebGLProgram): WebGLVertexArrayObject {
    const { gl } = this;
    const vertexArray = gl.createVertexArray();
    gl.bindVertexArray(vertexArray);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#corners);
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(CORNERS), gl.STATIC_DRAW);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, this.#triangles);
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, new Uint16Array(TRIANGLES), gl.STATIC_DRAW);
    ['clipSpacePos', 'uv'].forEach((name, index) => {
      const location = gl.getAttribLocation(program, name);
      if (location < 0) return;
      gl.vertexAttribPointer(location, 2, gl.FLOAT, false, 16, 8 * index);
      gl.enableVertexAttribArray(location);
    });
    gl.bindVertexArray(null);
    return vertexArray;
  }
}
