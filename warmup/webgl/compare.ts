// Has a specialised program and its general one draw the same op, on varied input.
import type { TextureFormat } from '../manifest.js';
import { undoAll, type Undo } from '../util/hook.js';
import type { Outcome } from './probe.js';
import type { Program } from './program.js';
import { drawAndRead, type Readback } from './readback.js';
import type { GlResources } from './resources.js';
import type { Specialisation } from './specialisation.js';
import { createTexture, writeTexels } from './stand-ins.js';

/** A texture is filled in pieces of up to this many texels, each from another place in the noise. */
const PIECE = 2 ** 14;
const PLACES = 1021;
/** About how many texels are compared at the top, in the middle and at the bottom of a large output. */
const BAND = 512;
/** The check needs textures of the op's own sizes. */
const MAX_TEXELS = 2 ** 24;

/** A texture of this many texels, 4 MB if packed, is borrowed from the op's last draw and not allocated again. */
const LARGE = 2 ** 18;

let noise: Float32Array | undefined;

/** Sixteenths from -2 to 2, whose sums and products are mostly exact in any order. */
function makeNoise(): Float32Array {
  let seed = 1;
  const next = (): number => ((seed = Math.imul(seed, 1664525) + 1013904223) >> 26) / 16;
  return new Float32Array(4 * (PIECE + PLACES)).map(next);
}

export const canCompare = ({ recipe, sides }: Specialisation, maxSide: number): boolean =>
  [recipe.sides[0], ...sides].every(
    ([w, h]) => w * h <= MAX_TEXELS && w <= PIECE && Math.max(w, h) <= maxSide,
  );

/** The first rows of three bands of `rows` rows: at the top, in the middle and at the bottom. */
const bandsOf = (height: number, rows: number): number[] => [
  ...new Set([0, (height - rows) >> 1, height - rows]),
];

/** The textures of one check. It writes only to bands of a borrowed one, and puts those back. */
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

  /** Copies some rows of a borrowed texture aside, until `release`. */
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

  /** An input that is all noise, or if `lent` can be borrowed, has bands of noise among the app's values. */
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
    // A sampler that has no input is given the first one again, which may be large.
    const isFiller = unit > 1 && `${format}${sides[unit]}` === `${formats[0]}${sides[0]}`;
    inputs.push(isFiller ? inputs[0] : textures.noisy(format, sides[unit], op.inputs[unit]));
  });
  gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, null);
  gl.deleteBuffer(buffer);
  return inputs;
}

/** The result belongs behind a fence. */
export function startComparison(
  resources: GlResources,
  op: Specialisation,
  programs: [general: Program, specialised: Program],
): () => Outcome {
  const { gl, maxSide } = resources;
  const { integers, formats: [format], sides: [[width, allRows]] } = op.recipe; // prettier-ignore
  const textures = new CheckTextures(resources);
  const borrowed = textures.canBorrow(op.output, [width, allRows]) ? op.output : undefined;
  // The output needs a row to spare.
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
