import { inUse } from './backend.js';

const engine = () => tf.engine();

/** How many pieces of data the backends that may answer for the GPU hold. */
export const onHelpers = () =>
  ['wasm', 'cpu'].reduce((sum, name) => sum + (engine().registry[name]?.numDataIds() ?? 0), 0);

export const onWasm = () => engine().registry.wasm.numDataIds();

/** The values of what `work` gives, read within the same task. */
export const read = (work) => tf.tidy(() => [work()].flat().map((x) => x.dataSync()));

/** The name of the backend that answers an op just now. */
export function answerer() {
  return tf.tidy(() => {
    const { backend } = engine().state.tensorInfo.get(tf.neg([1, 2]).dataId);
    return Object.keys(engine().registry).find((name) => engine().registry[name] === backend);
  });
}

/** Gives what `work` gives while WASM answers, once the GPU has taken over. */
export async function underBridge(work, options) {
  const { value, via, warmed } = await tfWarmup.bridge(() => work(), { cache: false, ...options });
  await warmed;
  if (via !== 'wasm') throw new Error('WASM did not answer.');
  return value;
}

/** Gives what `work` gives, and WASM's share of the multiplications and other steps that it took. */
export async function withWasmShare(work) {
  const prototype = Object.getPrototypeOf(_tfengine);
  const { runKernelFunc } = prototype;
  const steps = { onWasm: 0, all: 0 };
  prototype.runKernelFunc = function (call) {
    const result = runKernelFunc.call(this, call);
    const { filter, a, x } = { ...call.inputs };
    const { size } = [result].flat()[0];
    const terms = filter
      ? filter.size / (/Depthwise/.test(call.kernelName) ? result.shape[3] : filter.shape.at(-1))
      : /MatMul/.test(call.kernelName)
        ? a.shape.at(call.attrs.transposeA ? -2 : -1)
        : Math.max(1, (x?.size ?? 0) / size || 0);
    const count = /^(Reshape|Identity|FromPixels|undefined)$/.test(call.kernelName)
      ? 0
      : size * terms || 0;
    steps.all += count;
    if (this.backendName === 'wasm') steps.onWasm += count;
    return result;
  };
  try {
    const started = work();
    const value = started.then ? await started : started;
    return { value, wasmShare: steps.onWasm / steps.all };
  } finally {
    prototype.runKernelFunc = runKernelFunc;
  }
}

/** The methods that only a bridge hooks, of those that are hooked. */
export const bridgeHooks = () =>
  [
    [engine(), ['removeDataId', 'moveData']],
    ...['wasm', 'cpu'].map((name) => [
      engine().registry[name] ?? {},
      ['incRef', 'disposeData', 'write', 'dispose'],
    ]),
  ].flatMap(([object, names]) => names.filter((name) => Object.hasOwn(object, name)));

/** All that a bridge must leave as it found it. */
export const footprint = () => [...inUse().slice(0, 2), onHelpers(), bridgeHooks()];

/** Bridges a function where WASM cannot start. It spoils its page, so it runs in a frame. */
export async function withBrokenWasm(fault) {
  if (fault === 'a missing binary') tf.wasm.setWasmPaths('/test/nowhere/');
  else tf.wasm.setWasmPaths('/node_modules/@tensorflow/tfjs-backend-wasm/dist/');
  if (fault === 'a policy that forbids WASM') {
    const policy = { httpEquiv: 'Content-Security-Policy', content: "script-src 'self'" };
    document.head.append(Object.assign(document.createElement('meta'), policy));
  }
  await tf.setBackend('webgl');
  const run = () => tf.range(0, 200).square().data();
  const { value, via, warmed } = await tfWarmup.bridge(run, { cache: false });
  const codes = (await warmed).warnings.map(({ code }) => code);
  return { last: value.at(-1), via, codes, answerer: answerer(), hooks: bridgeHooks() };
}
