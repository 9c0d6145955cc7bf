import type { Draw } from './draw.js';

// The names are those that TF.js's fragment shaders and linked programs expect.
const VERTEX_SOURCE = `#version 300 es
in vec3 clipSpacePos;in vec2 uv;out vec2 resultUV;
void main(){resultUV=uv;gl_Position=vec4(clipSpacePos,1);}`;

/** The same two triangles as TF.js's, so that `resultUV` is interpolated to the same values. */
const CORNERS = [-1, 1, 0, 1, -1, -1, 0, 0, 1, 1, 1, 1, 1, -1, 1, 0];
const TRIANGLES = [0, 1, 2, 2, 1, 3];

export interface Program {
  source: string;
  /** Set once the link has started. */
  handle?: WebGLProgram;
  shader?: WebGLShader;
  /** Set once the link has succeeded. */
  linked?: {
    vertexArray: WebGLVertexArrayObject;
    locations: Map<string, WebGLUniformLocation | null>;
    /** Whether the shader depends on where the corners of the triangles are. */
    readsUv: boolean;
  };
  /** The driver's log, once the link has failed. */
  error?: string;
}

/** The GL calls that link a program and draw with it. They share no state with TF.js's objects. */
export interface ProgramCalls {
  /** Starts compiling and linking, and asks nothing that would wait for either. */
  startLink(program: Program): void;
  /** Without the parallel-compile extension, a fence that follows the link is the only sign. */
  mayFinishLink(program: Program): boolean;
  /** Sets `linked` or `error`. Blocks while the link, or any earlier command, is running. */
  finishLink(program: Program): void;
  /** Draws with a linked program. */
  draw(program: Program, draw: Draw): void;
  /** Makes a texture the target of draws and the source of reads. */
  target(texture: WebGLTexture): void;
}

export function programCalls(gl: WebGL2RenderingContext): ProgramCalls {
  const parallel = gl.getExtension('KHR_parallel_shader_compile');
  const maxViewport = Math.min(...(gl.getParameter(gl.MAX_VIEWPORT_DIMS) ?? [0]));
  const framebuffer = gl.createFramebuffer();
  const [corners, triangles] = [gl.createBuffer(), gl.createBuffer()];
  let vertexShader: WebGLShader | undefined;

  function fill(target: GLenum, buffer: WebGLBuffer, data: ArrayBufferView): void {
    gl.bindBuffer(target, buffer);
    gl.bufferData(target, data, gl.STATIC_DRAW);
  }

  function compile(type: GLenum, source: string): WebGLShader {
    const shader = gl.createShader(type)!;
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    return shader;
  }

  function target(texture: WebGLTexture): void {
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  }

  return {
    target,

    startLink(program) {
      const handle = gl.createProgram();
      gl.attachShader(handle, (vertexShader ??= compile(gl.VERTEX_SHADER, VERTEX_SOURCE)));
      gl.attachShader(handle, (program.shader = compile(gl.FRAGMENT_SHADER, program.source)));
      gl.linkProgram(handle);
      program.handle = handle;
    },

    mayFinishLink: ({ handle }) =>
      !parallel || gl.getProgramParameter(handle!, parallel.COMPLETION_STATUS_KHR) !== false,

    finishLink(program) {
      const { handle, shader, source } = program;
      if (!gl.getProgramParameter(handle!, gl.LINK_STATUS)) {
        program.error =
          (shader && gl.getShaderInfoLog(shader)) || gl.getProgramInfoLog(handle!) || '?';
        return;
      }
      const vertexArray = gl.createVertexArray();
      gl.bindVertexArray(vertexArray);
      fill(gl.ARRAY_BUFFER, corners, new Float32Array(CORNERS));
      fill(gl.ELEMENT_ARRAY_BUFFER, triangles, new Uint16Array(TRIANGLES));
      ['clipSpacePos', 'uv'].forEach((name, index) => {
        const location = gl.getAttribLocation(handle!, name);
        if (location < 0) return;
        gl.vertexAttribPointer(location, 2, gl.FLOAT, false, 16, 8 * index);
        gl.enableVertexAttribArray(location);
      });
      gl.bindVertexArray(null);
      program.linked = {
        vertexArray,
        locations: new Map(),
        readsUv: source.includes('in vec2 resultUV'),
      };
    },

    draw({ handle, linked }, { output, width, height, inputs, uniforms }) {
      const { vertexArray, locations, readsUv } = linked!;
      target(output);
      // One triangle of twice the size spares the texels on the diagonal, which two shade twice.
      const scale = readsUv || 2 * Math.max(width, height) > maxViewport ? 1 : 2;
      gl.viewport(0, height - scale * height, scale * width, scale * height);
      gl.scissor(0, 0, width, height);
      gl.useProgram(handle!);
      inputs.forEach((texture, unit) => {
        gl.activeTexture(gl.TEXTURE0 + unit);
        gl.bindTexture(gl.TEXTURE_2D, texture);
      });
      for (const [name, method, ...values] of uniforms) {
        if (!locations.has(name)) locations.set(name, gl.getUniformLocation(handle!, name));
        const location = locations.get(name);
        if (location) (gl[method] as (...args: unknown[]) => void)(location, ...values);
      }
      gl.bindVertexArray(vertexArray);
      gl.drawElements(gl.TRIANGLES, TRIANGLES.length / scale, gl.UNSIGNED_SHORT, 0);
      gl.bindVertexArray(null);
    },
  };
}
