import type { DrawState, ProgramEntry, TextureFormat } from '../../cache/manifest.js';
import type { Draw } from './draw.js';

/** Makes a texture with the sampling parameters that TF.js gives its own. */
function createTexture(
  gl: WebGL2RenderingContext,
  format: TextureFormat,
  width: number,
  height: number,
): WebGLTexture {
  const texture = gl.createTexture();
  const target = gl.TEXTURE_2D;
  gl.bindTexture(target, texture);
  gl.texParameteri(target, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
  gl.texParameteri(target, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
  gl.texParameteri(target, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.texParameteri(target, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  gl.texStorage2D(target, 1, gl[format], width, height);
  return texture;
}

/** llvmpipe compiles a program again for each mix of power-of-two sides among its textures. */
export function isLlvmpipe(gl: WebGL2RenderingContext): boolean {
  const name = `${gl.getParameter(gl.RENDERER)}`;
  // Firefox names the driver outright, and logs a complaint about the extension.
  const info = name.startsWith('WebKit') && gl.getExtension('WEBGL_debug_renderer_info');
  return /llvmpipe/.test(info ? gl.getParameter(info.UNMASKED_RENDERER_WEBGL) : name);
}

/** The states that an entry will draw with here, given whether packed textures get uneven sides. */
export function statesOf({ source, draws }: ProgramEntry, uneven: boolean): DrawState[] {
  if (!uneven || !source.includes('sizes_')) return draws;
  return draws.map(({ output, inputs }) => ({
    output,
    inputs: inputs.map((input) =>
      /^RGBA\d\d/.test(input.format) && input.width > 1 ? { ...input, width: 3, height: 3 } : input,
    ),
  }));
}

/** A one-pixel draw on tiny new textures, which makes the driver build what a real draw needs. */
export function standInDraw(gl: WebGL2RenderingContext, source: string, state: DrawState): Draw {
  return {
    source,
    state: JSON.stringify(state),
    output: createTexture(gl, state.output, 1, 1),
    width: 1,
    height: 1,
    inputs: state.inputs.map((input) => createTexture(gl, input.format, input.width, input.height)),
    uniforms: state.inputs.map(({ name }, unit) => [name, 'uniform1i', unit]),
  };
}

export function deleteStandIns(gl: WebGL2RenderingContext, { output, inputs }: Draw): void {
  for (const texture of [output, ...inputs]) gl.deleteTexture(texture);
}
