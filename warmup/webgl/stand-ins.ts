import type { DrawState, ProgramEntry, TextureFormat, TextureState } from '../../cache/manifest.js';
import { MARK } from '../glsl/revision.js';
import { isPowerOfTwo } from './layout.js';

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

/** Writes whole rows of the bound texture. */
export function writeTexels(
  gl: WebGL2RenderingContext,
  format: TextureFormat,
  firstRow: number,
  width: number,
  rows: number,
  texels: ArrayBufferView,
): void {
  const channels = format.startsWith('RGBA') ? gl.RGBA : gl.RED;
  const type = format === 'RGBA8' ? gl.UNSIGNED_BYTE : gl.FLOAT;
  gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, firstRow, width, rows, channels, type, texels);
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
