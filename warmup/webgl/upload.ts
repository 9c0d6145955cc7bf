import type { Submitter } from './submitter.js';
import { pack } from '../util/texels.js';

/** A megabyte of packed texels, which takes a millisecond or two to lay out and send. */
const TEXELS_PER_PIECE = 2 ** 16;
/**
 * During a warm-up, an upload of more pieces than this is queued, even if it is the app's own, so that the page
 * can run between pieces. Four pieces take only a few milliseconds.
 */
const MAX_PIECES_AT_ONCE = 4;

/** GL has copied a piece by the time that its call returns, so all pieces can share one array. */
let scratch = new Float32Array();

function zeros(length: number): Float32Array {
  if (scratch.length < length) scratch = new Float32Array(length);
  return scratch.subarray(0, length).fill(0);
}

export type Values = Float32Array | Int32Array | Uint8Array;

export interface Destination {
  texture: WebGLTexture;
  shape: number[];
  packed: boolean;
  /** In texels. */
  width: number;
  height: number;
}

/** Lays values out for a float32 texture and uploads them, as one command for each piece of a few rows. */
export function upload(
  work: Submitter,
  gl: WebGL2RenderingContext,
  values: Values,
  { texture, shape, packed, width, height }: Destination,
): void {
  const rowsPerPiece = Math.ceil(TEXELS_PER_PIECE / width);
  const deferred = work.isWarming && height > MAX_PIECES_AT_ONCE * rowsPerPiece;
  // A queued upload of the app's needs a copy, since the app may write to its array as soon as the op returns.
  const source = (deferred || work.isDeferring) && !work.isInBackground ? values.slice() : values;
  const ownShape = [...shape];

  const send = (firstRow: number): void => {
    const rows = Math.min(rowsPerPiece, height - firstRow);
    const [first, count] = [firstRow * width, rows * width];
    const texels = zeros(packed ? 4 * count : count);
    if (packed) pack(source, ownShape, texels, first);
    else texels.set(source.subarray(first, first + count));
    gl.bindTexture(gl.TEXTURE_2D, texture);
    const format = packed ? gl.RGBA : gl.RED;
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, firstRow, width, rows, format, gl.FLOAT, texels);
    gl.bindTexture(gl.TEXTURE_2D, null);
  };
  for (let row = 0; row < height; row += rowsPerPiece) {
    const isLast = row + rowsPerPiece >= height;
    work.write(
      texture,
      () => send(row),
      isLast && source !== values ? source.byteLength : 0,
      deferred,
    );
  }
}
