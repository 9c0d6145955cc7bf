// The half of old-versions.test.js that runs beside an old TF.js.
import { infer, readAll, sample } from '../support/corpus.js';
import { DENSE_INPUT, denseNet, graph, node, placeholder } from '../support/models.js';

const { warmup, prewarm, bridge, measure, tune, exportManifest, clearCache } = tfWarmup;

const ownOps = async () => [
  ...(await readAll(
    tf.tidy(() =>
      sample({ shape: [20, 30] })
        .abs()
        .add(1)
        .sum(1),
    ),
  )),
  ...(await infer(denseNet(), sample(DENSE_INPUT))),
];

/** The methods that are not the prototype's own, of all that we could hook. */
function patches() {
  const backend = tf.backend();
  return [tf.engine(), backend, backend.gpgpu, backend.gpgpu.gl].flatMap((object) =>
    Object.keys(object).filter((key) => typeof object[key] === 'function'),
  );
}

const CALLS = {
  'warmup of a function': (options) => warmup(ownOps, options),
  'warmup of a repeatable function': (options) => warmup(ownOps, { ...options, repeatable: true }),
  'warmup of a model': (options) => warmup(denseNet(), { ...options, key: 'old' }),
  'warmup of a graph model': async (options) => {
    const nodes = [
      placeholder('x', [1, 200]),
      node('sum', 'Add', ['x', 'w']),
      node('y', 'Relu', ['sum']),
    ];
    const model = await graph(nodes, { w: sample(DENSE_INPUT) });
    await warmup(model, options);
    await infer(model, sample(DENSE_INPUT));
  },
  'warmup of a batch': (options) => warmup(denseNet(), { ...options, shapes: [[40, 200]] }),
  'warmup of a promise': (options) => warmup(Promise.resolve(denseNet()), options),
  'warmup with a sample': (options) =>
    warmup(denseNet(), { ...options, inputs: sample(DENSE_INPUT), shapeUniforms: true }),
  prewarm: (options) =>
    prewarm({ ...options, manifest: '/examples/service-worker/facemesh.warmup.json' }),
  bridge: async (options) => (await bridge(denseNet(), { ...options, via: 'cpu' })).warmed,
  measure: (options) => measure(denseNet, options),
  async tune({ onWarning }) {
    (await tune(denseNet, { tf, key: 'old' })).warnings.forEach(onWarning);
  },
  exportManifest: () => exportManifest('old'),
  clearCache: () => clearCache(),
  install: async (options) => tfWarmup.install(options),
  restore: () => tfWarmup.restore({ tf }),
};

/** Makes each public call. Says of each what it warned of, and what the app found afterwards. */
export async function callEverything() {
  await tf.setBackend('webgl');
  const list = (arrays) => arrays.map((values) => [...values]);
  const before = { version: tf.version_core, answers: list(await ownOps()), patches: patches() };
  const calls = [];
  for (const [name, call] of Object.entries(CALLS)) {
    const codes = [];
    const onWarning = ({ code }) => codes.push(code);
    const error = await call({ tf, onWarning }).then(
      () => null,
      ({ stack }) => stack,
    );
    calls.push({ name, error, codes, answers: list(await ownOps()), patches: patches() });
  }
  return { before, calls };
}
