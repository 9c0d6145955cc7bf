import type { ProgramEntry } from '../../cache/manifest.js';
import { pause } from '../scheduler.js';
import { fence } from './fence.js';
import { Pool } from './pool.js';
import { deleteStandIns, isLlvmpipe, standInDraw, statesOf } from './stand-ins.js';

export interface OffscreenReplay {
  /** Compiles and draws a program. Gives whether it linked, or nothing if `giveUp` ended it. */
  replay(entry: ProgramEntry, giveUp: () => boolean): Promise<boolean | undefined>;
  close(): void;
}

/**
 * A context of our own, for where TF.js is not. What it compiles reaches a later page only through
 * the browser's and the driver's caches. Gives nothing where there is no WebGL 2.
 */
export function openOffscreen(): OffscreenReplay | undefined {
  // TF.js's attributes and extension, since the driver's cache tells programs apart by them.
  const attributes = { alpha: false, antialias: false, depth: false };
  const gl =
    globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1).getContext('webgl2', attributes);
  if (!gl) return;
  gl.getExtension('EXT_color_buffer_float');
  gl.disable(gl.DITHER);
  gl.enable(gl.SCISSOR_TEST);
  gl.enable(gl.CULL_FACE);
  const pool = new Pool(gl);
  const uneven = isLlvmpipe(gl);

  return {
    async replay(entry, giveUp) {
      const { source } = entry;
      const program = pool.get(source);
      pool.startLink(program);
      if (!(await fence(gl, giveUp))) return;
      while (!pool.mayFinishLink(program)) {
        if (giveUp()) return;
        await pause();
      }
      for (const state of statesOf(entry, uneven)) {
        const draw = standInDraw(gl, source, state);
        const log = pool.draw(draw);
        deleteStandIns(gl, draw);
        if (log) return false;
        if (!(await fence(gl, giveUp))) return;
      }
      pool.programs.evict(source);
      return true;
    },
    close: () => gl.getExtension('WEBGL_lose_context')?.loseContext(),
  };
}
