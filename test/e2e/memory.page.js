import { registerBackend } from '../support/backends.js';
import { infer, sample } from '../support/corpus.js';
import { graph, node, placeholder, stack } from '../support/models.js';

const SHAPE = [1, 200];

const BUILDERS = {
  layers: () => stack(tf.layers.dense({ inputShape: [200], units: 20 })),
  graph: () =>
    graph([placeholder('x', SHAPE), node('y', 'Mul', ['x', 'w'])], { w: sample({ shape: SHAPE }) }),
};

/** It lives as long as the page, as an app's own may. */
const { signal } = new AbortController();
const onMiss = () => {};

const CALLS = {
  'no cache': (model) => tfWarmup.warmup(model, { cache: false }),
  cache: (model) => tfWarmup.warmup(model),
  'onMiss and a signal': (model, key) => tfWarmup.warmup(model, { key, onMiss, signal }),
  promise: (model, key) => tfWarmup.warmup(Promise.resolve(model), { key, onMiss }),
  function: (model, key) =>
    tfWarmup.warmup(() => infer(model, sample({ shape: SHAPE })), { key, onMiss }),
  'onProgress that holds the model': (model, key) =>
    tfWarmup.warmup(model, { key, onProgress: () => model }),
  async bridge(model, key) {
    const { warmed } = await tfWarmup.bridge(model, { key, onMiss, signal });
    await infer(model, sample({ shape: SHAPE }));
    await warmed;
  },
};

const references = new Map();

async function useOnce(name, build, call) {
  const model = await build();
  await call(model, name);
  references.set(name, new WeakRef(model));
  model.dispose();
}

/** Loads, warms and disposes a model of each kind in each way, and gives how many that was. */
export async function warmAndDispose() {
  await registerBackend('wasm');
  await tf.setBackend('webgl');
  for (const [kind, build] of Object.entries(BUILDERS)) {
    for (const [way, call] of Object.entries(CALLS)) await useOnce(`${kind}, ${way}`, build, call);
  }
  return references.size;
}

export const survivors = () =>
  [...references].filter(([, reference]) => reference.deref()).map(([name]) => name);
