// Checks a specialised program: draws one op with it and with its general program, on pseudo-random inputs, and
// compares the results.
import type { TextureFormat } from '../manifest.js';
import { undoAll, type Undo } from '../util/hook.js';
import type { Outcome } from './probe.js';
import type { Program } from './program.js';
import { drawAndRead, type Readback } from './readback.js';
import type { GlResources } from './resources.js';
import type { Specialisation } from './specialisation.js';
import { createTexture, writeTexels } from './stand-ins.js';

/**
 * An input is filled from one noise buffer, in pieces of up to this many texels. That keeps the buffer near 256
 * KB, and still fits a whole row of a texture that is 16,384 texels wide.
 */
const PIECE = 2 ** 14;
/** How many offsets into the noise a piece can start at. A prime, so that a fixed step visits every offset. */
const PLACES = 1021;
/**
 * About how many texels are compared at the top, in the middle and at the bottom of a large output. Drawing only
 * these bands keeps the check much cheaper than the op.
 */
const BAND = 512;
/**
 * The check needs textures of the op's real sizes, so an op with a larger texture (256 MB if packed) is not
 * specialised.
 */
const MAX_TEXELS = 2 ** 24;

/** A texture of at least this many texels (4 MB if packed) is borrowed from the op's last draw, to save memory. */
const LARGE = 2 ** 18;

let noise: Float32Array | undefined;

/**
 * Generates multiples of 1/16 from -2 to 2, whose sums and products are mostly exact in any order. The constants
 * are those of a standard linear congruential generator.
 */
function makeNoise(): Float32Array {
  let seed = 1;
  const next = (): number => ((seed = Math.imul(seed, 1664525) + 1013904223) >> 26) / 16;
  return new Float32Array(4 * (PIECE + PLACES)).map(next);
}

/** Whether an op's textures are small enough for the check. An op that cannot be checked is never specialised. */
export const canCompare = ({ recipe, sides }: Specialisation, maxSide: number): boolean =>
  [recipe.sides[0], ...sides].every(
    ([w, h]) => w * h <= MAX_TEXELS && w <= PIECE && Math.max(w, h) <= maxSide,
  );

/** The first rows of three bands of `rows` rows: at the top, in the middle and at the bottom. */
const bandsOf = (height: number, rows: number): number[] => [
  ...new Set([0, (height - rows) >> 1, height - rows]),
];

/**
 * The textures of one check. In a texture borrowed from the app, only some bands of rows are overwritten, and
 * `release` restores them.
 */
class CheckTextures {
  readonly #resources: GlResources;
  readonly #undo: Undo[] = [];
  #place = 0;

  constructor(resources: GlResources) {
    this.#resources = resources;
  }

  canBorrow(texture: WebGLTexture | undefined, [width, height]: number[]): texture is WebGLTexture {
    return !!texture && width * height >= LARGE && !this.#resources.retired.has(texture);
  }

  create(format: TextureFormat, width: number, height: number): WebGLTexture {
    const { gl } = this.#resources;
    const texture = createTexture(gl, format, width, height);
    this.#undo.push(() => gl.deleteTexture(texture));
    return texture;
  }

  /** Saves some rows of a borrowed texture, for `release` to restore. */
  save(
    texture: WebGLTexture,
    format: TextureFormat,
    width: number,
    first: number,
    rows: number,
  ): void {
    const { gl } = this.#resources;
    const copy = this.create(format, width, rows);
    this.#resources.target(texture);
    gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, 0, 0, first, width, rows);
    this.#undo.push(() => {
      this.#resources.target(copy);
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, first, 0, 0, width, rows);
    });
  }

  /**
   * Returns an input texture full of noise. If `lent` can be borrowed, returns `lent` with three bands of noise
   * instead.
   */
  noisy(format: TextureFormat, [width, height]: number[], lent?: WebGLTexture): WebGLTexture {
    const { gl } = this.#resources;
    const rows = Math.floor(PIECE / width);
    const isBorrowed = this.canBorrow(lent, [width, height]);
    const texture = isBorrowed ? lent : this.create(format, width, height);
    const starts = isBorrowed
      ? bandsOf(height, rows)
      : Array.from({ length: Math.ceil(height / rows) }, (_, piece) => piece * rows);
    for (const row of starts) {
      if (isBorrowed) this.save(texture, format, width, row, rows);
      // The step is arbitrary. It only has to give consecutive pieces different values.
      this.#place = (this.#place + 389) % PLACES;
      gl.bindTexture(gl.TEXTURE_2D, texture);
      writeTexels(gl, format, row, width, Math.min(rows, height - row), 16 * this.#place);
    }
    return texture;
  }

  release(): void {
    undoAll(this.#undo);
  }
}

function noisyInputs(
  gl: WebGL2RenderingContext,
  op: Specialisation,
  textures: CheckTextures,
): WebGLTexture[] {
  const buffer = gl.createBuffer();
  gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, buffer);
  gl.bufferData(gl.PIXEL_UNPACK_BUFFER, (noise ??= makeNoise()), gl.STATIC_DRAW);
  const { sides, recipe: { formats: [, ...formats] } } = op; // prettier-ignore
  const inputs: WebGLTexture[] = [];
  formats.forEach((format, unit) => {
    // A plan binds the first input to each unused sampler. That input may be large, so it is shared here too.
    const isFiller = unit > 1 && `${format}${sides[unit]}` === `${formats[0]}${sides[0]}`;
    inputs.push(isFiller ? inputs[0] : textures.noisy(format, sides[unit], op.inputs[unit]));
  });
  gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, null);
  gl.deleteBuffer(buffer);
  return inputs;
}

/** Issues both programs' draws. The returned function compares them, and blocks unless called after a fence. */
export function startComparison(
  resources: GlResources,
  op: Specialisation,
  programs: [general: Program, specialised: Program],
): () => Outcome {
  const { gl, maxSide } = resources;
  const { integers, formats: [format], sides: [[width, allRows]] } = op.recipe; // prettier-ignore
  const textures = new CheckTextures(resources);
  const borrowed = textures.canBorrow(op.output, [width, allRows]) ? op.output : undefined;
  // `drawAndRead` needs one spare row after the rows that it draws.
  const height = Math.min(allRows, (borrowed ? allRows : maxSide) - 1);
  const band = Math.ceil(BAND / width);
  const rows = height > 3 * band ? band : height;
  const uniforms = op.general.uniformsOf(integers);
  let reads: (() => Readback)[][];
  try {
    const inputs = noisyInputs(gl, op, textures);
    const output = borrowed ?? textures.create(format, width, height + 1);
    reads = bandsOf(height, rows).map((first) => {
      if (borrowed) textures.save(output, format, width, first, rows + 1);
      const draw = { output, width, height: first + rows, inputs, uniforms };
      return programs.map((program) => drawAndRead(gl, program, draw, format, first));
    });
  } finally {
    textures.release();
  }

  // A compiler may regroup the arithmetic, so a few units in the last place of a half float are allowed. The
  // tolerance for float32 leaves room for rounding in long sums.
  const tolerance = format.includes('16') ? 4e-3 : 1e-4;
  const isNear = (a: number, b: number): boolean =>
    Number.isFinite(a)
      ? Math.abs(a - b) <= tolerance * Math.max(1, Math.abs(a))
      : !Number.isFinite(b);
  return () => {
    const outcomes = reads.map((pair): Outcome => {
      const [expected, actual] = pair.map((read) => read());
      if (typeof expected === 'string') return 'unreadable';
      if (typeof actual === 'string') return actual;
      return expected.every((value, index) => isNear(value, actual[index])) ? 'right' : 'wrong';
    });
    return outcomes.find((outcome) => outcome !== 'right') ?? 'right';
  };
}
