import type { DrawState, ProgramEntry, TextureFormat, TextureState } from '../manifest.js';
import type { Variant } from '../build/wish.js';
import type { Uniform } from '../glsl/source.js';
import type { DrawCall } from './program.js';
import type { GlResources } from './resources.js';
import { MARK } from '../glsl/revision.js';
import { isPowerOfTwo } from '../util/texels.js';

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

/** Writes whole rows of the bound texture. A number is a place in the bound buffer. */
export function writeTexels(
  gl: WebGL2RenderingContext,
  format: TextureFormat,
  firstRow: number,
  width: number,
  rows: number,
  texels: ArrayBufferView | number,
): void {
  const channels = format.startsWith('RGBA') ? gl.RGBA : gl.RED;
  const type = format === 'RGBA8' ? gl.UNSIGNED_BYTE : gl.FLOAT;
  gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, firstRow, width, rows, channels, type, texels as number);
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

/** A `DrawState` as JSON. `formats` start with the output's. */
export const drawStateOf = (
  samplers: string[],
  [output, ...formats]: TextureFormat[],
  sides: number[][],
): string =>
  JSON.stringify({
    output,
    inputs: samplers.map((name, unit) =>
      textureState(name, formats[unit], sides[unit][0], sides[unit][1]),
    ),
  } satisfies DrawState);

/** A draw to a format that this device lacks would only be a GL error. */
export const formatOn = (driver: GlResources, format: TextureFormat): TextureFormat =>
  driver.drawsFloat32 ? format : (format.replace('32', '16') as TextureFormat);

/** The variants that a manifest's program will draw with on this driver, whichever recorded it. */
export function variantsOf({ source, draws }: ProgramEntry, driver: GlResources): Variant[] {
  const isEnlarged = driver.enlarges && source.includes(MARK);
  const here = (input: TextureState): TextureState =>
    isEnlarged && input.format !== 'RGBA8' ? { ...input, width: 3, height: 3 } : input;
  return draws.map(({ output, inputs }) => ({
    source,
    state: JSON.stringify({ output: formatOn(driver, output), inputs: inputs.map(here) }),
  }));
}

/** Has `draw` draw one texel from tiny new textures, which makes the driver build what a real draw needs. */
export function drawStandIn<T>(
  gl: WebGL2RenderingContext,
  state: DrawState,
  draw: (call: DrawCall) => T,
): T {
  const inputs = state.inputs.map((it) => createTexture(gl, it.format, it.width, it.height));
  const output = createTexture(gl, state.output, 1, 2);
  // A sampler that the manifest left out must not find the target there.
  gl.bindTexture(gl.TEXTURE_2D, null);
  const uniforms = state.inputs.map(({ name }, unit): Uniform => [name, 'uniform1i', unit]);
  const result = draw({ output, width: 1, height: 1, inputs, uniforms });
  for (const texture of [output, ...inputs]) gl.deleteTexture(texture);
  return result;
}
