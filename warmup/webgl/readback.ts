// Draws with a program and reads the result back, for the checks.
import type { TextureFormat } from '../manifest.js';
import type { DrawCall, Program } from './program.js';
import { writeTexels } from './stand-ins.js';

/**
 * Written to the output before the draw, to show whether the draw wrote anything. The value is arbitrary, but
 * exact as a half float and unlikely as a result.
 */
const SENTINEL = 77;

/**
 * The texels that a draw wrote, or `'undrawn'` if it wrote none. `'unreadable'` means that even the sentinel in
 * the spare row did not read back, so the result says nothing about the shader.
 */
export type Readback = Float32Array | 'undrawn' | 'unreadable';

/**
 * Draws the rows from `firstRow` on, and starts to read them. The output must have one spare row after them. The
 * returned function blocks until the read is done, so call it after a fence.
 */
export function drawAndRead(
  gl: WebGL2RenderingContext,
  program: Program,
  draw: DrawCall,
  format: TextureFormat,
  firstRow = 0,
): () => Readback {
  const { output, width } = draw;
  const rows = draw.height - firstRow + 1;
  const texels = new Float32Array(4 * width * rows).fill(SENTINEL);
  gl.bindTexture(gl.TEXTURE_2D, output);
  writeTexels(gl, format, firstRow, width, rows, texels);
  gl.bindTexture(gl.TEXTURE_2D, null);
  program.draw(draw, firstRow);

  const buffer = gl.createBuffer();
  gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
  gl.bufferData(gl.PIXEL_PACK_BUFFER, texels.byteLength, gl.STREAM_READ);
  gl.readPixels(0, firstRow, width, rows, gl.RGBA, gl.FLOAT, 0);
  gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
  return () => {
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
    gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, texels.fill(0));
    gl.deleteBuffer(buffer);
    if (texels.at(-4) !== SENTINEL) return 'unreadable';
    const drawn = texels.subarray(0, -4 * width);
    return drawn[0] === SENTINEL && drawn.at(-4) === SENTINEL ? 'undrawn' : drawn;
  };
}
