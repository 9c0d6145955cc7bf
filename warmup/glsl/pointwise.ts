// For ops whose each value depends only on the inputs' values at the same place, after broadcasting.
// `definition` gives `compute`, which takes one argument for each input.
import { broadcast, byCoordinates, inputName } from './inputs.js';
import type { Operand, Shader, UniformValues } from './kernel.js';
import { is } from './layout.js';
import { outputTexel } from './output.js';
import { glsl, shaderText, type Text } from './text.js';

/**
 * A family has one definition, except for `'pointwise'`. Its definitions are mostly TF.js's, and we
 * know no answer for them, so its probe goes round them.
 */
export const pointwiseText = (
  family: string,
  packed: boolean,
  count: number,
  definition: string,
): Text => shaderText(family, write)(family === 'pointwise', packed, count, definition);

function write(hasBypass: boolean, packed: boolean, count: number, definition: string): string {
  const names = Array.from({ length: count }, (_, index) => inputName(index));
  const type = packed ? 'vec4' : 'float';
  const read = (x: string): string =>
    packed ? `${x}For(at)` : `(${is(x, 'aligned')}?${x}At(gl_FragCoord.xy):${x}From(at)).x`;
  const values = names.map((x) => `${x}Value`);
  // It adds nothing on a driver that gets it right.
  const nanTest = /isnan|hasNanBits/.test(definition) ? `+${type}(hasNanBits(inputAValue))` : '';
  return glsl`
    ${outputTexel()}
    ${names.map(packed ? broadcast : byCoordinates).join('')}
    ${definition}
    uniform bool isProbe;

    void main() {
      ivec4 at = outputTexel();
      ${names.map((x) => `${type} ${x}Value=${read(x)};`).join('')}
      // A clip looks at the whole of its input's texel.
      ${packed ? glsl`inputAValue = clearUnused(inputAValue);` : ''}
      ${type} result = compute(${values.join()});
      ${hasBypass ? glsl`result = isProbe ? inputAValue + ${values[count - 1]}${nanTest} : result;` : ''}
      outputColor = ${packed ? 'clearUnused(result)' : 'vec4(result,0,0,0)'};
    }
  `;
}

/** `compute` takes texels if the output is packed, and else values. An input that is absent gives anything. */
export const pointwise = (
  inputs: (Operand | undefined)[],
  output: Operand,
  definition: string,
  uniforms?: UniformValues,
  family = 'pointwise',
): Shader => ({
  source: pointwiseText(family, output.packed, inputs.length, definition),
  samplers: Object.fromEntries(inputs.map((input, index) => [inputName(index), input])),
  uniforms,
});
