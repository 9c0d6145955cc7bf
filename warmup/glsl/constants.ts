import type { Uniform } from '../webgl/draw.js';

/** Below this, an index plus a half, times a rounded reciprocal, floors to the exact quotient. */
export const ONE_STEP_DIVISION = 2 ** 21;
/** Below this, a float holds an index plus a half exactly. */
export const FLOAT_INDEX = 2 ** 23;

/**
 * Collects the numbers that a shader gets as uniforms, and gives the GLSL that reads each. Indices
 * are worked out in floats, since integer division by a variable is slow on most hardware.
 */
export class Constants {
  private readonly values: number[] = [];

  float(value: number): string {
    const index = this.values.push(value) - 1;
    return `u${index >> 2}_.${'xyzw'[index & 3]}`;
  }

  int(value: number): string {
    return `int(${this.float(value)})`;
  }

  /** GLSL for the uniforms, and for `load_()`, which reads them once and so outside every loop. */
  get declarations(): string {
    const names = Array.from({ length: this.slots }, (_, slot) => `u${slot}_`);
    const loads = names.map((name, slot) => `${name}=sizes_[${slot}];`).join('');
    return `uniform vec4 sizes_[${this.slots}];vec4 ${names};void load_(){${loads}}\n`;
  }

  get uniform(): Uniform {
    const padded = new Float32Array(4 * this.slots);
    padded.set(this.values);
    return ['sizes_', 'uniform4fv', padded];
  }

  private get slots(): number {
    return Math.ceil(this.values.length / 4);
  }
}
