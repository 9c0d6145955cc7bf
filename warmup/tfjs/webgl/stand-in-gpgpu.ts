// Fakes of TF.js's `GPGPUContext`, which record what TF.js would compile or draw and make no GL calls.
import type { UniformMethod } from '../../glsl/source.js';
import type { DrawCall } from '../../webgl/program.js';
import type { Gpgpu } from './backend.js';

type DrawRecorder = Gpgpu & Record<'setOutputMatrixTexture' | 'executeProgram', () => void>;

const nothing = (): void => {};
const nameOf = (_program: unknown, name: string): string => name;

/**
 * Stands in for the `GPGPUContext` while TF.js's `compileProgram` runs. TF.js writes its shader
 * text as ever, but nothing reaches GL, and each uniform's location is its name.
 */
export function compileRecorder(): Gpgpu {
  let source = '';
  const recorder = {
    gl: {
      createShader: () => ({}),
      shaderSource: (_: object, text: string) => (source = text),
      compileShader: nothing,
      getShaderParameter: () => true,
      getError: nothing,
    },
    // TF.js 3 passes the text here, and later versions the shader.
    createProgram(shader: object | string): object {
      if (typeof shader === 'string') source = shader;
      return {};
    },
    buildVao: nothing,
    getUniformLocation(_: object, name: string): string | null {
      // An input passed as a uniform has no texture. If its shape uniforms had locations, TF.js would try to
      // read its texture shape.
      const input = /^(\w+?)(Tex)?Shape$/.exec(name)?.[1];
      return input && new RegExp(`uniform float ${input}\\b`).test(source) ? null : name;
    },
  };
  return recorder as object as Gpgpu;
}

/** Stands in for the `GPGPUContext` while TF.js's `runProgram` runs, and reports the draw. */
export function drawRecorder(onDraw: (draw: DrawCall) => void): DrawRecorder {
  let draw: DrawCall;
  const begin = (output: WebGLTexture, height: number, width: number): void => {
    draw = { output, width, height, inputs: [], uniforms: [] };
  };
  const gl: Partial<Record<UniformMethod, unknown>> = {};
  for (const size of [1, 2, 3, 4] as const) {
    for (const kind of ['f', 'i', 'fv', 'iv'] as const) {
      const method = `uniform${size}${kind}` as const;
      // Arrays are copied: they may be the app's own, and change before the draw runs.
      gl[method] = (name: string, ...values: (number | number[])[]) =>
        draw.uniforms.push([
          name,
          method,
          ...values.map((v) => (typeof v === 'object' ? v.slice() : v)),
        ]);
    }
  }
  const recorder = {
    gl,
    setOutputMatrixTexture: begin,
    setOutputPackedMatrixTexture: (output: WebGLTexture, rows: number, columns: number) =>
      begin(output, Math.ceil(rows / 2), Math.ceil(columns / 2)),
    setProgram: nothing,
    bindVertexArray: nothing,
    setInputMatrixTexture(texture: WebGLTexture, name: string): void {
      draw.uniforms.push([name, 'uniform1i', draw.inputs.push(texture) - 1]);
    },
    // Before TF.js 3.8, a program looks its own uniforms up as it runs.
    getUniformLocation: nameOf,
    getUniformLocationNoThrow: nameOf,
    executeProgram: () => onDraw(draw),
  };
  return recorder as object as DrawRecorder;
}
