import { WarmupError } from '../../error.js';
import { hook } from '../../util/hook.js';
import { newGlCanvas } from '../../webgl/canvas.js';
import { peekFlag, type Env } from '../engine.js';
import type { ColdCopy, ColdCopyOptions } from '../cold-copy.js';
import type { Gpgpu, WebglBackend } from './backend.js';

/**
 * Creates a WebGL backend like the app's on a new context, whose shaders miss every cache, to measure a cold
 * start on.
 */
export function coldWebgl(
  real: WebglBackend,
  env: Env,
  { salt, onCompile }: ColdCopyOptions,
): ColdCopy {
  const { gl: appGl } = real.gpgpu;
  const gl = contextLike(appGl, env);
  hook(gl, 'shaderSource', (original, shader, source) => original(shader, salted(source, salt)));
  hook(gl, 'linkProgram', (original, program) => {
    onCompile();
    original(program);
  });

  const GpgpuContext = real.gpgpu.constructor as new (gl: WebGL2RenderingContext) => Gpgpu;
  const Backend = real.constructor as new (gpgpu: Gpgpu) => WebglBackend;
  const instance = new Backend(new GpgpuContext(gl));
  // A new GPGPUContext makes its context TF.js's default, so a second GPGPUContext is created to restore the
  // app's. That constructor binds an index buffer, which must not land in the app's vertex array.
  const vertexArray = appGl.fenceSync! && appGl.getParameter(appGl.VERTEX_ARRAY_BINDING);
  appGl.bindVertexArray?.(null);
  new GpgpuContext(appGl);
  appGl.bindVertexArray?.(vertexArray);

  return {
    instance,
    dispose() {
      instance.dispose();
      gl.getExtension('WEBGL_lose_context')?.loseContext();
    },
  };
}

function contextLike(appGl: WebGL2RenderingContext, env: Env): WebGL2RenderingContext {
  const canvas = newGlCanvas(peekFlag(env, 'IS_SAFARI') as boolean | undefined);
  const type = (appGl.fenceSync as unknown) ? 'webgl2' : 'webgl';
  const attributes = appGl.getContextAttributes();
  const gl = canvas?.getContext(type, attributes) as typeof appGl | null;
  if (!gl) {
    throw new WarmupError('NO_BACKEND', 'No second WebGL context could be made to measure on.');
  }
  // This matches the state that TF.js sets on a context that it creates.
  gl.disable(gl.DITHER);
  gl.enable(gl.SCISSOR_TEST);
  gl.enable(gl.CULL_FACE);
  return gl;
}

/**
 * Adds a branch that is never taken to a fragment shader, so that no cache holds the program. `gl_FragCoord.x`
 * is never a whole number. A comment would not do, since a cache may ignore comments.
 */
function salted(source: string, salt: number): string {
  const output = /outputColor|gl_FragColor/.exec(source)?.[0];
  if (!output) return source;
  return `${source.replace(/\bvoid main\s*\(/, 'void unsalted(')}
    void main() {
      unsalted();
      if (gl_FragCoord.x == ${salt}.0) ${output}.x = ${salt}.0;
    }`;
}
