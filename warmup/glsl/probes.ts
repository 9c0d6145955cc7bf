// Builds a general program's probe, its known-answer test, for the draw state that the program is about to use.
import type { DrawState, TextureState } from '../manifest.js';
import { sizeOf } from '../util/shapes.js';
import { pack } from '../util/texels.js';
import type { Operand } from './kernel.js';
import { probeCases } from './probe-cases.js';
import { SPECIALISED_MARK } from './revision.js';
import { ShaderSource, type Uniform } from './source.js';

/** The size of a probe's output in texels, which is enough for the largest case (45 values, unpacked). */
export const [PROBE_WIDTH, PROBE_HEIGHT] = [7, 7];
const TEXELS = PROBE_WIDTH * PROBE_HEIGHT;

export interface Probe {
  /** By texture unit. */
  inputs: (TextureState & { texels: Float32Array | Uint8Array })[];
  draws: Uniform[][];
  /** Whether the output texels of the draws give the known checksum. */
  isRight(answers: Float32Array[]): boolean;
}

/** The family of a general program's text. Returns undefined for a stock or a specialised shader. */
export function familyOf(source: string): string | undefined {
  const family = /^\/\/ family (\w+)$/m.exec(source)?.[1];
  return family! in probeCases(true) && !source.includes(SPECIALISED_MARK) ? family : undefined;
}

/** Lays values out as texels, with `unused` in each lane that holds no value. */
function laidOut(
  values: number[],
  shape: number[],
  packed: boolean,
  length: number,
  unused: number,
): Float32Array {
  const texels = new Float32Array(length).fill(unused);
  if (packed) pack(values, shape, texels);
  else texels.set(values);
  return texels;
}

/**
 * With `isWild`, the inputs keep the case's NaN and infinities, and unused lanes hold NaN. Otherwise every value
 * is finite.
 */
export function probeOf(text: string, state: DrawState, isWild: boolean): Probe {
  const packed = state.output.startsWith('RGBA');
  const [checksums, shape, given, ...draws] = probeCases(packed)[familyOf(text)!];
  const output: Operand = { shape, packed, width: PROBE_WIDTH, height: PROBE_HEIGHT, offset: 0 };
  const samplers: Record<string, Operand> = {};

  const inputs = state.inputs.map((input) => {
    const [shape, ...first] = given[input.name] ?? given['*'] ?? [[]];
    // Sides of 3 and 4 become 7 and 8. That fits every case, and keeps the draw state, so no other variant is
    // built.
    const [width, height] = [input.width + 4, input.height + 4];
    const packed = input.format.startsWith('RGBA');
    const length = width * height * (packed ? 4 : 1);
    const values = Array.from(
      { length: sizeOf(shape) },
      (_, i) =>
        (isWild || Number.isFinite(first[i]) ? first[i] : undefined) ?? ((i * i + 3 * i) % 11) - 4,
    );
    samplers[input.name] = { shape, packed, width, height, offset: 0 };
    const texels =
      input.format === 'RGBA8'
        ? Uint8Array.from({ length }, (_, i) => 9 * (i % (4 * width)))
        : laidOut(values, shape, packed, length, isWild ? NaN : 9);
    return { ...input, width, height, texels };
  });

  const source = new ShaderSource(text);
  const order = Array.from({ length: sizeOf(shape) }, (_, index) => index);
  const indices = laidOut(order, shape, packed, (packed ? 4 : 1) * TEXELS, -1);
  // A few cases divide, which GLSL does not do exactly. Half floats get about two units in the last place.
  const tolerance = state.output.includes('16') ? 2e-3 : 1e-4;
  const codeOf = (value: number): number => {
    // NaN and the infinities share one arbitrary code, since a driver may turn NaN into an infinity in a half
    // float.
    if (!Number.isFinite(value)) return 1001;
    const sixteenths = Math.round(16 * value);
    const isNear = Math.abs(value - sixteenths / 16) <= tolerance * Math.max(1, Math.abs(value));
    return isNear ? sixteenths : NaN;
  };
  return {
    inputs,
    draws: draws.map((own) => [
      ...source.layouts({ samplers }, output),
      ...source.uniforms({ isProbe: true, ...draws[0], ...own }),
    ]),
    isRight(answers) {
      let sum = 0;
      answers.forEach((texels, draw) =>
        indices.forEach((index, lane) => {
          if (index >= 0) sum += (index + 1 + draw) * codeOf(texels[packed ? lane : 4 * lane]);
        }),
      );
      return sum === [checksums].flat().at(isWild ? 0 : -1);
    },
  };
}
