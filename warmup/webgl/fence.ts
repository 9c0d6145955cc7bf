export function hasPassed(gl: WebGL2RenderingContext, sync: WebGLSync): boolean {
  const status = gl.clientWaitSync(sync, 0, 0);
  return status === gl.ALREADY_SIGNALED || status === gl.CONDITION_SATISFIED;
}

/**
 * Waits, without blocking, until the GPU has run every command issued so far. Gives false if
 * `giveUp` or the loss of the context ends the wait first.
 */
export async function fence(
  gl: WebGL2RenderingContext,
  pause: (waitedMs: number) => Promise<void>,
  giveUp: () => boolean,
): Promise<boolean> {
  const sync = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0)!;
  gl.flush();
  const start = performance.now();
  let passed: boolean;
  do {
    // WebGL changes a fence's status only between tasks.
    await pause(performance.now() - start);
    if (gl.isContextLost()) return false;
    passed = hasPassed(gl, sync);
  } while (!passed && !giveUp());
  gl.deleteSync(sync);
  return passed;
}
