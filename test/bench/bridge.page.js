import { registerBackend, useBackend } from '../support/backends.js';
import { onHelpers, read, withWasmShare } from '../support/bridge.js';
import { CORPUS, load, sample } from '../support/corpus.js';
import { LOOPS } from '../support/loops.js';
import { METHODS } from './methods.js';
import { settle, time, watch } from './stopwatch.js';

/** Serves the frames of a loop from the call of `bridge` until the hand-over, and one more. */
export async function serve(name, loop) {
  const spec = CORPUS[name];
  await useBackend('webgl');
  await registerBackend('wasm');
  const model = await load(spec);
  const { frame, close } = await LOOPS[loop](model, spec);
  const tensors = tf.memory().numTensors;
  await settle();

  let [frames, report, wasmShare] = [0];
  const { ms, freezeMs } = await watch(async () => {
    const { warmed } = await METHODS.bridge.prepare(model, spec);
    warmed.then(
      (value) => (report = value),
      (error) => (report = { warnings: [error] }),
    );
    ({ wasmShare } = await withWasmShare(() => read(() => model.predict(sample(spec)))));
    for (; !report; frames++) await frame();
  });
  const next = await time(frame);
  const leftOver = tf.memory().numTensors - tensors + onHelpers();
  close();
  const warnings = report.warnings.map(({ code }) => code).join();
  return {
    handOverMs: ms,
    freezeMs,
    frames,
    wasmShare,
    nextPrograms: next.programs,
    leftOver,
    warnings,
  };
}
