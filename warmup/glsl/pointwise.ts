// The shader for element-wise ops, in which each output value depends only on the input values at the same
// position, after broadcasting. `definition` is GLSL that defines `compute`, with one argument for each input.
import { broadcast, byCoordinates, inputName } from './inputs.js';
import type { Operand, Shader, UniformValues } from './kernel.js';
import { is } from './layout.js';
import { outputTexel } from './output.js';
import { glsl, shaderText, type Text } from './text.js';

/**
 * Each family has one definition, except `'pointwise'`, whose definitions mostly come from TF.js. We know no
 * answer for them, so the probe of that family bypasses `compute`.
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
  // This term makes the probe fail on a driver whose NaN test is broken. On a correct driver it changes no
  // answer.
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

/**
 * `compute` takes whole texels if the output is packed, and single values otherwise. An absent input may read as
 * anything.
 */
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
