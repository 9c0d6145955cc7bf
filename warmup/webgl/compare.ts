// Has a specialised program and its general one draw the same op, on varied input.
import type { TextureFormat } from '../manifest.js';
import type { Outcome } from './probe.js';
import type { Program } from './program.js';
import { drawAndRead } from './readback.js';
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

function noisyInputs(
  gl: WebGL2RenderingContext,
  { recipe, sides }: Specialisation,
): WebGLTexture[] {
  const buffer = gl.createBuffer();
  gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, buffer);
  gl.bufferData(gl.PIXEL_UNPACK_BUFFER, (noise ??= makeNoise()), gl.STATIC_DRAW);
  let place = 0;
  const filled = (format: TextureFormat, [width, height]: number[]): WebGLTexture => {
    const texture = createTexture(gl, format, width, height);
    const rows = Math.floor(PIECE / width);
    for (let row = 0; row < height; row += rows) {
      place = (place + 389) % PLACES;
      writeTexels(gl, format, row, width, Math.min(rows, height - row), 16 * place);
    }
    return texture;
  };
  const [, ...formats] = recipe.formats;
  const inputs: WebGLTexture[] = [];
  formats.forEach((format, unit) => {
    // A sampler that has no input is given the first one again, which may be large.
    const isFiller = unit > 1 && `${format}${sides[unit]}` === `${formats[0]}${sides[0]}`;
    inputs.push(isFiller ? inputs[0] : filled(format, sides[unit]));
  });
  gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, null);
  gl.deleteBuffer(buffer);
  return inputs;
}

/** The result belongs behind a fence. */
export function startComparison(
  { gl, maxSide }: GlResources,
  op: Specialisation,
  programs: [general: Program, specialised: Program],
): () => Outcome {
  const { integers, formats: [format], sides: [[width, allRows]] } = op.recipe; // prettier-ignore
  // The output needs a row to spare.
  const height = Math.min(allRows, maxSide - 1);
  const inputs = noisyInputs(gl, op);
  const output = createTexture(gl, format, width, height + 1);
  const uniforms = op.general.uniformsOf(integers);
  const band = Math.ceil(BAND / width);
  const rows = height > 3 * band ? band : height;
  const starts = new Set([0, (height - rows) >> 1, height - rows]);
  const reads = [...starts].map((first) => {
    const draw = { output, width, height: first + rows, inputs, uniforms };
    return programs.map((program) => drawAndRead(gl, program, draw, format, first));
  });
  for (const texture of [output, ...inputs]) gl.deleteTexture(texture);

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
