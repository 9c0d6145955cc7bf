// Describes draw states, and makes the tiny stand-in textures with which a variant can be built without an op.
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

/**
 * Writes whole rows of the bound texture. If `texels` is a number, it is a byte offset into the bound unpack
 * buffer.
 */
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

/** A tiny side that is a power of two exactly when `side` is. */
const standIn = (side: number): number => (isPowerOfTwo(side) ? 4 : 3);

/**
 * The properties of a texture that a driver may build into a program: the format, and which sides are powers of
 * two.
 */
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

/** The format to use on this driver: half floats where it cannot draw to float32, which would be a GL error. */
export const formatOn = (driver: GlResources, format: TextureFormat): TextureFormat =>
  driver.drawsFloat32 ? format : (format.replace('32', '16') as TextureFormat);

/** The variants that a manifest's program needs on this driver, which may not be the driver that recorded them. */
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
  // The output is unbound, or a sampler that the manifest omits could read it, and WebGL forbids such a feedback
  // loop.
  gl.bindTexture(gl.TEXTURE_2D, null);
  const uniforms = state.inputs.map(({ name }, unit): Uniform => [name, 'uniform1i', unit]);
  const result = draw({ output, width: 1, height: 1, inputs, uniforms });
  for (const texture of [output, ...inputs]) gl.deleteTexture(texture);
  return result;
}
