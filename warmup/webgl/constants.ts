import type { Uniform } from './draw.js';

/** Below this, adding a half and multiplying by a rounded reciprocal gives the exact quotient. */
const EXACT_FLOAT_DIVISION = 2 ** 21;

/** Collects the numbers that a shader gets as uniforms, and gives the GLSL that reads each. */
export class Constants {
  private readonly ints: number[] = [];
  private readonly floats: number[] = [];

  /** @param largestIndex bounds every index that the shader will divide. */
  constructor(private readonly largestIndex: number) {}

  int(value: number): string {
    return element('I_', this.ints.push(value) - 1);
  }

  /** GLSL for `index / divisor`. Integer division by a variable is slow on most hardware. */
  quotient(index: string, divisor: number): string {
    if (this.largestIndex >= EXACT_FLOAT_DIVISION) return `(${index}/${this.int(divisor)})`;
    return `int((float(${index})+.5)*${element('F_', this.floats.push(1 / divisor) - 1)})`;
  }

  get declarations(): string {
    return `uniform ivec4 I_[${slots(this.ints)}];uniform vec4 F_[${slots(this.floats)}];`;
  }

  get uniforms(): Uniform[] {
    const padded = (values: number[]): number[] =>
      Array.from({ length: 4 * slots(values) }, (_, index) => values[index] ?? 0);
    return [
      ['I_', 'uniform4iv', new Int32Array(padded(this.ints))],
      ['F_', 'uniform4fv', new Float32Array(padded(this.floats))],
    ];
  }
}

const slots = (values: number[]): number => Math.ceil(values.length / 4) || 1;

const element = (array: string, index: number): string =>
  `${array}[${index >> 2}].${'xyzw'[index & 3]}`;
