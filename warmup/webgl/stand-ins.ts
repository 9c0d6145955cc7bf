import type { DrawState, ProgramEntry, TextureFormat, TextureState } from '../../cache/manifest.js';
import { MARK } from '../glsl/revision.js';
import { isPowerOfTwo } from './layout.js';
import type { Pool } from './pool.js';

/** Makes a texture with the sampling parameters that TF.js gives its own. */
export function createTexture(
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

const standIn = (side: number): number => (isPowerOfTwo(side) ? 4 : 3);

/** What a driver may build into a program of a texture: its format, and which sides are powers of two. */
export function textureState(
  name: string,
  format: TextureFormat,
  width: number,
  height: number,
): TextureState {
  return { name, format, width: standIn(width), height: standIn(height) };
}

/** The states that a manifest's program will draw with on this driver, whichever recorded it. */
export function statesOf({ source, draws }: ProgramEntry, enlarges: boolean): DrawState[] {
  if (!enlarges || !source.includes(MARK)) return draws;
  const here = (input: TextureState): TextureState =>
    input.format === 'RGBA8' ? input : { ...input, width: 3, height: 3 };
  return draws.map(({ output, inputs }) => ({ output, inputs: inputs.map(here) }));
}

/**
 * Draws one texel from tiny new textures, which makes the driver build what a real draw needs. Gives
 * the driver's log if the program does not link.
 */
export function drawStandIn(
  gl: WebGL2RenderingContext,
  pool: Pool,
  source: string,
  state: DrawState,
): string | undefined {
  const output = createTexture(gl, state.output, 1, 1);
  // A sampler that the manifest left out must not find the target there.
  gl.bindTexture(gl.TEXTURE_2D, null);
  const inputs = state.inputs.map((it) => createTexture(gl, it.format, it.width, it.height));
  const log = pool.draw({
    source,
    state: JSON.stringify(state),
    output,
    width: 1,
    height: 1,
    inputs,
    uniforms: state.inputs.map(({ name }, unit) => [name, 'uniform1i', unit]),
  });
  for (const texture of [output, ...inputs]) gl.deleteTexture(texture);
  return log;
}
