import { countPrograms, sleep } from '../support/spy.js';

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function time(work) {
  const start = performance.now();
  const { value, programs } = await countPrograms(work);
  return { value, programs, ms: performance.now() - start };
}

/** Times `work`, with the longest gaps between timers and between frames while it runs. */
export async function watch(work) {
  const longest = { timer: 0, frame: 0 };
  let running = true;
  const loops = [
    ['timer', () => sleep(1)],
    ['frame', () => new Promise(requestAnimationFrame)],
  ].map(async ([kind, next]) => {
    while (running) {
      const before = performance.now();
      await next();
      longest[kind] = Math.max(longest[kind], performance.now() - before);
    }
  });
  const result = await time(work);
  running = false;
  await Promise.all(loops);
  return { ...result, freezeMs: longest.timer, frameGapMs: longest.frame };
}

/** Waits until a browser that has just started has stopped competing for the cores. */
export async function settle() {
  await sleep(navigator.userAgent.includes('Firefox') ? 3000 : 1000);
}

export function renderer() {
  const gl = document.createElement('canvas').getContext('webgl2');
  return gl.getParameter(
    gl.getExtension('WEBGL_debug_renderer_info')?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER,
  );
}
