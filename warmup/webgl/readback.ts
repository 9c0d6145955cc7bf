import type { TextureFormat } from '../manifest.js';
import type { DrawCall, Program } from './program.js';
import { writeTexels } from './stand-ins.js';

/** What the target holds before the draw. */
const SENTINEL = 77;

/**
 * The texels that a draw wrote. `'undrawn'`: it wrote none. `'unreadable'`: the context cannot give
 * back even what was put in, and so tells nothing about a shader.
 */
export type Readback = Float32Array | 'undrawn' | 'unreadable';

/**
 * Draws the rows from `firstRow` on, to an output that has one row to spare, and starts to read them.
 * The result blocks until that is done, so it belongs behind a fence.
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
