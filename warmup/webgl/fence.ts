import { now, pause } from '../scheduler.js';

/**
 * Waits, without blocking, until the GPU has run every command issued so far. Gives false if
 * `giveUp`, which is told how long the wait has lasted, or the loss of the context ends it first.
 */
export async function fence(
  gl: WebGL2RenderingContext,
  giveUp: (ms: number) => boolean,
): Promise<boolean> {
  const sync = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0)!;
  gl.flush();
  const start = now();
  let passed: boolean;
  do {
    await pause();
    if (gl.isContextLost()) return false;
    const status = gl.clientWaitSync(sync, 0, 0);
    passed = status === gl.ALREADY_SIGNALED || status === gl.CONDITION_SATISFIED;
  } while (!passed && !giveUp(now() - start));
  gl.deleteSync(sync);
  return passed;
}
