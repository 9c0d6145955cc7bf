import { registerBackend, useBackend } from '../support/backends.js';
import { onHelpers } from '../support/bridge.js';
import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { sleep } from '../support/spy.js';
import { METHODS } from './methods.js';
import { median, settle, time } from './stopwatch.js';

const FRAME_MS = 200;
const STEADY_RUNS = 5;

/** Serves frames from the call of `bridge` until the hand-over, and then times the GPU's calls. */
export async function serve(name) {
  const spec = CORPUS[name];
  await useBackend('webgl');
  await registerBackend('wasm');
  const model = await load(spec);
  const tensors = tf.memory().numTensors;
  const timeFrame = () => {
    const input = sample(spec);
    return time(() => infer(model, input));
  };
  await settle();

  const start = performance.now();
  const { warmed } = await METHODS.bridge.prepare(model, spec);
  let handOverMs;
  const ending = warmed.finally(() => (handOverMs = performance.now() - start));
  const frames = [];
  while (!handOverMs) {
    const due = sleep(FRAME_MS);
    frames.push((await timeFrame()).ms);
    await Promise.race([due, ending]);
  }

  const next = await timeFrame();
  const steady = [];
  for (let i = 0; i < STEADY_RUNS; i++) steady.push((await timeFrame()).ms);
  return {
    handOverMs,
    frames: frames.length,
    longestFrameMs: Math.max(...frames),
    nextMs: next.ms,
    nextSteadyMs: median(steady),
    nextPrograms: next.programs,
    leftOver: tf.memory().numTensors - tensors + onHelpers(),
    warnings: (await ending).warnings.map(({ code }) => code).join(),
  };
}
