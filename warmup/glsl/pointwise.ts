// For ops whose each value depends only on the inputs' values at the same place, after broadcasting.
// `definition` gives `compute`, which takes one argument for each input.
import { broadcast, byCoordinates, inputName } from './inputs.js';
import type { Operand, Shader, UniformValues } from './kernel.js';
import { is } from './layout.js';
import { outputTexel } from './output.js';
import { glsl, shaderText } from './text.js';

export const pointwiseText = shaderText((packed: boolean, count: number, definition: string) => {
  const names = Array.from({ length: count }, (_, index) => inputName(index));
  // A clip looks at the whole of its input's texel.
  const texels = names.map((x, index) => (index ? `${x}For(at)` : `clearUnused(${x}For(at))`));
  const values = names.map((x) => `(${is(x, 'aligned')}?${x}At(gl_FragCoord.xy):${x}From(at)).x`);
  return glsl`
    ${outputTexel()}
    ${names.map(packed ? broadcast : byCoordinates).join('')}
    ${definition}

    void main() {
      ivec4 at = outputTexel();
      outputColor = ${packed ? `clearUnused(compute(${texels}))` : `vec4(compute(${values}),0,0,0)`};
    }
  `;
});

/** `compute` takes texels if the output is packed, and else values. An input that is absent gives anything. */
export const pointwise = (
  inputs: (Operand | undefined)[],
  output: Operand,
  definition: string,
  uniforms?: UniformValues,
): Shader => ({
  source: pointwiseText(output.packed, inputs.length, definition),
  samplers: Object.fromEntries(inputs.map((input, index) => [inputName(index), input])),
  uniforms,
});
