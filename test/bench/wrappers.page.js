// Wrapper libraries as apps use them. Each brings its own copy of TF.js, or none.
import { registerBackend } from '../support/backends.js';
import { withWasmShare } from '../support/bridge.js';
import { HANDTRACK, load, readAll } from '../support/corpus.js';
import { loadScript } from '../support/spy.js';
import { settle, time, watch } from './stopwatch.js';

const TF = '/node_modules/@tensorflow/tfjs/dist/tf.min.js';
const CORE = '/node_modules/@tensorflow/tfjs-core/dist/tf-core.min.js';
const WASM_FOLDER = '/node_modules/@tensorflow/tfjs-backend-wasm/dist/';

async function photo() {
  const image = Object.assign(new Image(), { src: '/photos/sample1.jpg' });
  await image.decode();
  const canvas = Object.assign(document.createElement('canvas'), { width: 480, height: 320 });
  // Chromium scales an accelerated canvas one way before its first read-back, and another way after.
  canvas.getContext('2d', { willReadFrequently: true }).drawImage(image, 0, 0, 480, 320);
  return canvas;
}

/** Each loads a library, and gives `run` for its first use, `again` for the next, and options. */
const APPS = {
  async nsfwjs(image) {
    await loadScript('/node_modules/nsfwjs/dist/browser/nsfwjs.min.js');
    let model;
    const again = async () => (await model.classify(image)).map(({ probability }) => probability);
    const run = async () => {
      model = await nsfwjs.load('/models/mobilenet/model.json');
      return again();
    };
    await _tfengine.ready();
    return { run, again };
  },

  async human(image) {
    const { Human } = await import('/node_modules/@vladmandic/human/dist/human.esm.js');
    const off = { enabled: false };
    const human = new Human({
      backend: 'webgl',
      modelBasePath: `${location.origin}/models/human/`,
      cacheModels: false,
      cacheSensitivity: 0,
      warmup: 'face',
      filter: off,
      face: { iris: off, description: off, emotion: off, detector: { maxDetected: 1 } },
      body: off,
      hand: off,
      gesture: off,
    });
    await human.load();
    const run = async () =>
      (await human.detect(image)).face.flatMap((face) => [face.score, ...face.meshRaw.flat()]);
    return { run, options: { tf: human.tf }, own: () => human.warmup() };
  },

  async handtrack(image) {
    await loadScript(TF);
    const model = await load(HANDTRACK);
    const pixels = image
      .getContext('2d')
      .getImageData(0, 0, 320, 320)
      .data.filter((_, i) => i % 4 < 3);
    const input = () => tf.tensor(Int32Array.from(pixels), HANDTRACK.shape);
    const run = async () =>
      (await readAll(await model.executeAsync(input()))).flatMap((values) => [...values]);
    return { run, model, options: { inputs: input() } };
  },

  async 'face-api'(image, isTest) {
    const faceapi = await import('/node_modules/@vladmandic/face-api/dist/face-api.esm.js');
    await faceapi.tf.setBackend('webgl');
    await faceapi.nets.tinyFaceDetector.loadFromUri('/models/face-api/');
    await faceapi.nets.faceLandmark68Net.loadFromUri('/models/face-api/');
    const run = async () => {
      const faces = await faceapi
        .detectAllFaces(
          image,
          new faceapi.TinyFaceDetectorOptions(isTest ? { inputSize: 320 } : {}),
        )
        .withFaceLandmarks();
      return faces.flatMap(({ landmarks }) => landmarks.positions.flatMap(({ x, y }) => [x, y]));
    };
    return { run, options: { tf: faceapi.tf, repeatable: true } };
  },
};

/** Human and face-api have the WASM backend in their TF.js, and need only its binary's place. */
async function offerWasm({ tf: own } = {}) {
  if (own) return own.setWasmPaths(WASM_FOLDER);
  // nsfwjs exports no TF.js. The backend's script needs one, and any copy shares the engine.
  if (!globalThis.tf) await loadScript(CORE);
  await registerBackend('wasm');
}

/** The first result counts WASM's start-up, and the next call comes after the hand-over. */
async function runBridged(app) {
  const options = { cache: false, ...app.options, repeatable: false };
  const first = await watch(() => tfWarmup.bridge(() => withWasmShare(app.run), options));
  const { via, warmed } = first.value;
  const { value, wasmShare } = first.value.value;
  const { value: report, programs } = await time(() => warmed);
  const next = await time(app.again ?? app.run);
  return {
    firstResultMs: first.ms,
    freezeMs: first.freezeMs,
    programs: first.programs + programs,
    nextPrograms: next.programs,
    warnings: report.warnings.map(({ code }) => code).join(),
    via,
    wasmPercent: 100 * wasmShare,
    leaked: _tfengine.registry.wasm?.numDataIds(),
    answer: JSON.stringify(value),
    nextAnswer: JSON.stringify(next.value),
  };
}

export async function run(name, method, isTest = false) {
  const app = await APPS[name](await photo(), isTest);
  if (method === 'bridge') await offerWasm(app.options);
  if (!isTest) await settle();
  if (method === 'bridge') return runBridged(app);
  let report;
  const first = await watch(async () => {
    if (method === 'own warmup') await app.own();
    if (method === 'install') tfWarmup.install({ tf: app.options?.tf });
    if (method !== 'warmup') return app.run();
    const tensors = app.model && tf.memory().numTensors;
    report = await tfWarmup.warmup(app.model ?? app.run, { cache: false, ...app.options });
    report.leaked = app.model && tf.memory().numTensors - tensors;
    return report.value;
  });
  // A model's warm-up gives no answer, so there the first result is the inference after it.
  // A test wants only the answer of a plain run, which it has by now.
  const next = isTest && method === 'plain' ? {} : await time(app.again ?? app.run);
  return {
    firstResultMs: first.ms + (first.value ? 0 : next.ms),
    freezeMs: first.freezeMs,
    programs: first.programs,
    nextPrograms: next.programs,
    warnings: report?.warnings.map(({ code }) => code).join() ?? '',
    leaked: report?.leaked ?? 0,
    answer: JSON.stringify(first.value ?? next.value),
  };
}
