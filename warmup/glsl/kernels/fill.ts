import { kernel } from '../kernel.js';
import { glsl, shaderText } from '../text.js';

const text = shaderText(
  'fill',
  () => glsl`
  uniform float value;

  void main() {
    outputColor = vec4(value, 0, 0, 0);
  }
`,
);

export const fill = kernel<[shape: number[]]>({
  name: 'Fill',
  telltale: /setOutput\(value\);\s*\}\s*$/,
  example: [[2, 5, 7]],
  reads: 'values',
  argumentsOf: ({ outputShape }) => [outputShape],
  shader: ({ custom: [[value]] }) => ({ source: text(), samplers: {}, uniforms: { value } }),
});
