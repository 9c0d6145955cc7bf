import type { ProgramEntry } from '../../cache/manifest.js';
import { pause } from '../util/scheduler.js';
import { fence } from './fence.js';
import { Program } from './program.js';
import { Rig } from './rig.js';
import { deleteStandIns, standInDraw, statesOf } from './stand-ins.js';

export interface OffscreenReplay {
  /** Compiles and draws a program, and gives whether it linked. An abort or a lost context rejects. */
  replay(entry: ProgramEntry, signal: AbortSignal): Promise<boolean>;
  close(): void;
}

/**
 * A context of our own, for where TF.js is not. What it compiles reaches a later page only through
 * the browser's and the driver's caches. Gives nothing where there is no WebGL 2.
 */
export function openOffscreen(): OffscreenReplay | undefined {
  const gl = globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1).getContext('webgl2');
  if (!gl) return;
  // As TF.js has them: a driver builds both into a program's machine code.
  gl.getExtension('EXT_color_buffer_float');
  gl.disable(gl.DITHER);
  const rig = new Rig(gl);

  return {
    async replay(entry, signal) {
      const wait = async (): Promise<void> => {
        const passed = await fence(gl, pause, () => signal.aborted);
        signal.throwIfAborted();
        if (!passed) throw new Error('The context was lost.');
      };
      const program = new Program(rig, entry.source);
      do await wait();
      while (!program.mayFinishLink());
      program.finishLink();
      if (program.error) return false;
      for (const state of statesOf(entry, rig.driver)) {
        const draw = standInDraw(gl, entry.source, state);
        program.draw(draw);
        deleteStandIns(gl, draw);
        await wait();
      }
      return true;
    },
    close: () => gl.getExtension('WEBGL_lose_context')?.loseContext(),
  };
}
