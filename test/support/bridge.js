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

/** The methods that only a bridge hooks, of those that are hooked. */
export const bridgeHooks = () =>
  [
    [engine(), ['read', 'readSync', 'readToGPU', 'removeDataId', 'moveData']],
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
