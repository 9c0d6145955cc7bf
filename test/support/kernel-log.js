// Records the kernels that some work runs, with their values, so that each can be run again on
// another backend. Judging one kernel at a time keeps a last digit from growing along a chain.
import { differs } from './expect.js';

const mapValues = (inputs, map) =>
  Array.isArray(inputs)
    ? inputs.map(map)
    : Object.fromEntries(Object.entries(inputs).map(([name, x]) => [name, map(x)]));

/** Stock WebGPU throws if a tensor is disposed while it is being read. */
const valuesOf = (x) => (tf.getBackend() === 'webgpu' ? x.dataSync() : x.data());

const capture = (x) =>
  x && { shape: x.shape, dtype: x.dtype, values: valuesOf(x), dataId: x.dataId };

async function settle(call) {
  for (const x of [...Object.values(call.inputs), ...(call.outputs ?? [])]) {
    if (x) x.values = await x.values;
  }
  return call;
}

/**
 * Runs synchronous work, and gives the outermost kernel calls that it made. `note` is called before
 * each of them, and its result after: what that gives is added to the call.
 */
export function recordKernels(work, note = () => () => ({})) {
  const engine = tf.engine();
  const own = Object.getOwnPropertyDescriptor(engine, 'runKernelFunc');
  const { runKernelFunc } = engine;
  const calls = [];
  let isInside = false;
  engine.runKernelFunc = (given) => {
    const { kernelName, inputs, attrs } = given;
    if (isInside || !kernelName) return runKernelFunc.call(engine, given);
    const call = { kernelName, attrs, inputs: mapValues(inputs, capture) };
    calls.push(call);
    isInside = true;
    try {
      const noted = note();
      const outputs = runKernelFunc.call(engine, given);
      Object.assign(call, noted(outputs), { outputs: [outputs].flat().map(capture) });
      return outputs;
    } catch (error) {
      Object.assign(call, { error: error.message, threwOnTape: engine.isTapeOn() });
      throw error;
    } finally {
      isInside = false;
    }
  };
  try {
    tf.tidy(() => void work());
  } catch (error) {
    if (!calls.at(-1)?.error) throw error;
  } finally {
    if (own) Object.defineProperty(engine, 'runKernelFunc', own);
    else delete engine.runKernelFunc;
  }
  return Promise.all(calls.map(settle));
}

const tensorOf = ({ values, shape, dtype }) => tf.tensor(values, shape, dtype);

/** Runs a recorded call on the active backend, and gives its outputs or its error. */
export async function rerun({ kernelName, inputs, attrs, threwOnTape }) {
  const engine = tf.engine();
  const given = () => mapValues(inputs, (x) => x && tensorOf(x));
  // TF.js itself throws for some calls within a gradient, as for a batchNorm with no scale.
  if (threwOnTape) engine.startTape();
  const calls = recordKernels(() => engine.runKernel(kernelName, given(), attrs));
  if (threwOnTape) engine.endTape();
  return (await calls).at(-1);
}

const kindsOf = (tensors) =>
  Object.values(tensors)
    .map((x) => x && `${x.dtype}[${x.shape}]`)
    .join(' ');

export const describeCall = ({ kernelName, inputs, attrs }) =>
  `${kernelName} of ${kindsOf(inputs)} with ${JSON.stringify(attrs ?? {})}`;

/** Says how two runs of a call differ, if they do by more than rounding. */
export function callDiffers(actual, expected, tolerance = 1e-4) {
  if (actual.error || expected.error) {
    return actual.error && expected.error
      ? undefined
      : `threw ${actual.error}, not ${expected.error}`;
  }
  const [got, wanted] = [actual, expected].map(({ outputs }) => kindsOf(outputs));
  if (got !== wanted) return `gave ${got}, not ${wanted}`;
  const valuesOf = ({ outputs }) => outputs.map(({ values }) => values);
  return differs(valuesOf(actual), valuesOf(expected), tolerance);
}

/** Gives the calls of which `compare` tells a difference, each with that. */
export async function unlike(calls, compare) {
  const kept = [];
  for (const call of calls) {
    call.difference = await compare(call);
    if (call.difference) kept.push(call);
  }
  return kept;
}
