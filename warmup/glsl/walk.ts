// For a loop that steps along an axis of a packed input, and must do little else.
import { sizeOf, stridesOf } from '../util/shapes.js';
import { byTexel } from './inputs.js';
import type { Operand } from './kernel.js';
import { glsl } from './text.js';

/**
 * How an axis runs through its texture. Along a straight one, a `Place` is a texture coordinate,
 * and a step needs no division. `'wrapping'` is for any axis, and its `Place` is a texel's index.
 */
export type Direction = 'down' | 'across' | 'straight' | 'wrapping';

/** All the inputs of a shader wrap, or none. */
export const placeType = (direction: Direction): string =>
  `\n#define Place ${direction === 'wrapping' ? 'int' : 'vec2'}\n`;

const MOVES: Record<Direction, string> = {
  down: glsl`vec2(place.x, place.y + float(steps) * stride.y)`,
  across: glsl`vec2(place.x + float(steps) * stride.x, place.y)`,
  straight: glsl`place + float(steps) * stride`,
  wrapping: glsl`place + steps * stride`,
};

/** Gives `xPlace(index)`, `xMove(place, steps, stride)` and `xAt(place)`. */
export const byWalking = (x: string, direction: Direction): string => glsl`
  ${byTexel(x)}

  Place ${x}Place(int index) {
    return ${direction === 'wrapping' ? 'index' : `${x}Uv(index)`};
  }

  Place ${x}Move(Place place, int steps, Place stride) {
    return ${MOVES[direction]};
  }

  vec4 ${x}At(Place place) {
    return ${direction === 'wrapping' ? `${x}Texel(place)` : glsl`textureLod(${x}, place, 0.0)`};
  }
`;

/** One axis of an input's extent in texels. */
export class Axis {
  readonly length: number;
  /** In texels of the row order. */
  readonly stride: number;
  readonly #input: Operand;
  readonly #texels: number;

  constructor(input: Operand, extent: number[], axis: number) {
    this.length = extent[axis];
    this.stride = stridesOf(extent)[axis];
    this.#input = input;
    this.#texels = sizeOf(extent);
  }

  runs(direction: Direction): boolean {
    const { width } = this.#input;
    const down = this.stride % width === 0;
    const across = width % (this.stride * this.length) === 0 || this.#texels <= width;
    return (
      this.length === 1 || { down, across, straight: down || across, wrapping: true }[direction]
    );
  }

  /**
   * Whether adding a step `length` times stays on the right texel. Each sum may be 2^-24 off, and
   * the step as much in all, where half a texel is the margin.
   */
  get sumsExactly(): boolean {
    const side = this.#input.allocated[this.runs('down') ? 1 : 0];
    return (this.length + 4) * side < 2 ** 23;
  }

  /** One step, as a `Place`. */
  step(direction: Direction): number | number[] {
    const { width, allocated } = this.#input;
    if (direction === 'wrapping') return this.stride;
    return this.stride % width
      ? [this.stride / allocated[0], 0]
      : [0, this.stride / width / allocated[1]];
  }
}
