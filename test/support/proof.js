// The bridge's proof: every call that its table lets a backend answer must give WebGL's answer.
import { Fallback } from '/dist/esm/src/bridge/fallback.js';
import { rulesFor } from '/dist/esm/src/bridge/proven.js';
import { buildOf } from '/dist/esm/warmup/tfjs/cpu-backends.js';
import { startBackend } from '/dist/esm/warmup/tfjs/registry.js';
import { callDiffers, describeCall, recordKernels } from './kernel-log.js';
import { opCalls } from './op-calls.js';

/** Runs the calls of some seeds on the active backend, and gives each kernel's inputs and outputs. */
export async function recordCalls(seeds) {
  // Other specs hold our shaders to stock's bits, and with them far fewer programs are linked.
  await tfWarmup.warmup(() => tf.scalar(0).dispose(), { cache: false, deferMisses: false });
  const calls = [];
  for (const seed of seeds) {
    const recordings = opCalls(seed).map(({ run }) =>
      recordKernels(() => {
        try {
          run();
        } catch {
          // A kernel's error is recorded. One from an op's own checks is the same on any backend.
        }
      }),
    );
    // Some of TF.js's shaders do not compile for an empty tensor, which only a later read may show.
    calls.push(
      ...(await Promise.allSettled(recordings)).flatMap(({ value }) => (value ? [value] : [])),
    );
  }
  return calls;
}

/** Runs a recorded call through a helper. `tensors` lets calls share data as they did at first. */
function answer(helper, { kernelName, inputs, attrs }, tensors) {
  function tensorOf({ values, shape, dtype, dataId }) {
    const shared = tensors.get(dataId);
    if (shared?.dtype === dtype) return tf.reshape(shared, shape);
    const copy = dtype === 'string' ? values : globalThis[values.constructor.name].from(values);
    return tensors.set(dataId, tf.tensor(copy, shape, dtype)).get(dataId);
  }
  const entries = Object.entries(inputs).map(([name, x]) => [name, x && tensorOf(x)]);
  const given = Array.isArray(inputs) ? entries.map(([, x]) => x) : Object.fromEntries(entries);
  const call = { kernelName, inputs: given, attrs };
  let hasTrapped;
  const result = helper.tryKernel(call, () => {
    try {
      return tf.engine().runKernel(kernelName, given, attrs);
    } catch (error) {
      hasTrapped = error instanceof WebAssembly.RuntimeError;
      throw error;
    }
  });
  if (hasTrapped) return { hasTrapped };
  const capture = (y) => ({ shape: y.shape, dtype: y.dtype, values: y.dataSync() });
  return result && { outputs: [result].flat().map(capture) };
}

/** Puts a mark behind each tensor in WASM's heap. The result tells if one has been written over. */
function guardHeap({ wasm }) {
  const [MARK, BYTES] = [0xa5, 4096];
  wasm._free(wasm._malloc(1));
  const { _malloc, _free } = wasm;
  const ends = new Map();
  wasm._malloc = (size) => {
    const start = _malloc(size + BYTES);
    wasm.HEAPU8.fill(MARK, start, start + size + BYTES);
    ends.set(start, start + size);
    return start;
  };
  wasm._free = (start) => (ends.delete(start), _free(start));
  return {
    isDamaged: () =>
      [...ends.values()].some((end) => wasm.HEAPU8.subarray(end, end + 16).some((x) => x !== MARK)),
    remove: () => Object.assign(wasm, { _malloc, _free }),
  };
}

const HEAP_DAMAGE = 'damaged the heap';

function entriesOf(rules) {
  return [...rules].flatMap(([kernel, list]) =>
    kernel === 'Fill'
      ? kernel
      : list.flatMap(({ dtypes = ['float32'] }) => dtypes.map((dtype) => `${kernel} ${dtype}`)),
  );
}

/**
 * Tries `'wasm'` or `'cpu'` on recorded calls, while the CPU backend is the active one. Gives the
 * wrong answers, and the entries of the table that no call has tested. It stops at a kernel that damages
 * the heap, which a run in a new page can then leave out as one of `skipped`.
 */
export async function prove(kind, recordings, skipped = []) {
  const backend = await startBackend(tf.engine(), kind);
  const rules = rulesFor(kind);
  for (const kernel of skipped) rules.delete(kernel);
  const helper = new Fallback({ backend, rules });
  const guard = kind === 'wasm' ? guardHeap(backend.instance) : undefined;
  const untested = new Set(entriesOf(rules));
  const outcome = { faults: [], build: guard && buildOf(backend.instance) };

  for (const calls of recordings) {
    const tensors = new Map();
    tf.engine().startScope();
    for (const call of calls) {
      const { kernelName, inputs } = call;
      const actual = answer(helper, call, tensors);
      const isDamaged = guard?.isDamaged() || actual?.hasTrapped;
      const difference = isDamaged ? HEAP_DAMAGE : actual && callDiffers(actual, call);
      if (difference) {
        outcome.faults.push({ kernelName, text: `${describeCall(call)}: ${difference}` });
      }
      if (isDamaged) return { ...outcome, damaging: kernelName };
      if (!actual) continue;
      untested.delete(kernelName);
      for (const x of Object.values(inputs)) untested.delete(`${kernelName} ${x?.dtype}`);
    }
    tf.engine().endScope();
  }
  helper.close();
  guard?.remove();
  return { ...outcome, untested: [...untested] };
}
