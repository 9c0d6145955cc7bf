import type { DrawState, ProgramEntry } from '../../cache/manifest.js';
import { newGlCanvas } from './canvas.js';
import { fence } from './fence.js';
import { Rig, TRIANGLES } from './rig.js';
import { createTexture, statesOf } from './stand-ins.js';

export interface OffscreenReplay {
  /** Compiles and draws a program, and gives whether it drew. An abort or a lost context rejects. */
  replay(entry: ProgramEntry, signal: AbortSignal): Promise<boolean>;
  close(): void;
}

/**
 * A context of our own, for where TF.js is not. What it compiles reaches a later page only through
 * the browser's and the driver's caches. Gives nothing where there is no WebGL 2. `pause` is the gap
 * between two polls of the GPU.
 */
export function openOffscreen(
  pause: (waitedMs: number) => Promise<void>,
): OffscreenReplay | undefined {
  const gl = newGlCanvas()?.getContext('webgl2');
  if (!gl) return;
  // As TF.js has them: a driver builds both into a program's machine code.
  if (!gl.getExtension('EXT_color_buffer_float')) gl.getExtension('EXT_color_buffer_half_float');
  gl.disable(gl.DITHER);
  const rig = new Rig(gl);

  return {
    async replay(entry, signal) {
      const wait = async (): Promise<void> => {
        const passed = await fence(gl, pause, () => signal.aborted);
        signal.throwIfAborted();
        if (!passed) throw new Error('The context was lost.');
      };
      // A `Program` keeps much that a replay never needs, and the service worker's script is small.
      const { program } = rig.link(entry.source);
      do await wait();
      while (!rig.mayFinishLink(program));
      if (!gl.getProgramParameter(program, gl.LINK_STATUS)) return false;
      for (const state of statesOf(entry, rig.enlarges)) {
        if (!drawOnce(rig, program, state)) return false;
        await wait();
      }
      return true;
    },
    close: () => gl.getExtension('WEBGL_lose_context')?.loseContext(),
  };
}

/** Draws one texel, if this device can draw to its format. What it makes is freed with the context. */
function drawOnce(rig: Rig, program: WebGLProgram, { output, inputs }: DrawState): boolean {
  const { gl } = rig;
  rig.target(createTexture(gl, output, 1, 1));
  if (gl.checkFramebufferStatus(gl.FRAMEBUFFER) !== gl.FRAMEBUFFER_COMPLETE) return false;
  gl.useProgram(program);
  inputs.forEach(({ name, format, width, height }, unit) => {
    gl.activeTexture(gl.TEXTURE0 + unit);
    createTexture(gl, format, width, height);
    gl.uniform1i(gl.getUniformLocation(program, name), unit);
  });
  gl.bindVertexArray(rig.vertexArrayFor(program));
  gl.drawElements(gl.TRIANGLES, TRIANGLES.length, gl.UNSIGNED_SHORT, 0);
  return true;
}
