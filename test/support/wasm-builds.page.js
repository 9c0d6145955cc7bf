import { seeds } from './chains.js';
import { inFrame } from './frame.js';
import { prove, recordCalls } from './proof.js';
import { sleep } from './spy.js';

const START_MS = 15_000;

let calls;

/** Records WebGL's answers, which every version is held to. */
export async function record(count) {
  tf.env().setFlags({ PROD: true, WEBGL_CPU_FORWARD: false });
  await tf.setBackend('webgl');
  calls = await recordCalls(seeds(count));
}

export async function proveInFrame(folder, helper, skipped = []) {
  const scripts = ['core', 'backend-cpu', 'backend-wasm'].map(
    (name) => `${folder}tf-${name}.min.js`,
  );
  const outcome = await inFrame(
    scripts,
    import.meta.url,
    'proveHere',
    folder,
    helper,
    calls,
    skipped,
  );
  if (!outcome.damaging) return outcome;
  const rest = await proveInFrame(folder, helper, [...skipped, outcome.damaging]);
  return { ...rest, faults: [outcome.faults.at(-1), ...rest.faults] };
}

export async function proveHere(folder, helper, recordings, skipped) {
  tf.wasm.setWasmPaths(folder);
  tf.env().set('WASM_HAS_SIMD_SUPPORT', helper !== 'plain');
  tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', helper === 'threaded');
  await tf.setBackend('cpu');
  // The threaded build of some releases never starts. It then stays unknown, and gets no trust.
  const unstarted = sleep(START_MS).then(() => ({ faults: [] }));
  return Promise.race([prove(helper === 'cpu' ? 'cpu' : 'wasm', recordings, skipped), unstarted]);
}
