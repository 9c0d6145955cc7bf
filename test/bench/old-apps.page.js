// Apps on the TF.js that they bring, as published. Each gives a function that runs one inference.
import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { loadScript } from '../support/spy.js';
import { time, watch } from './stopwatch.js';

async function photo(side) {
  const image = Object.assign(new Image(), { src: '/photos/sample1.jpg' });
  await image.decode();
  const canvas = Object.assign(document.createElement('canvas'), { width: side, height: side });
  canvas.getContext('2d', { willReadFrequently: true }).drawImage(image, 0, 0, side, side);
  return canvas;
}

const APPS = {
  async 'face-api.js'(start) {
    await loadScript('/face-api.js');
    const { faceapi } = globalThis;
    start();
    await faceapi.nets.tinyFaceDetector.loadFromUri('/models/face-api/');
    await faceapi.nets.faceLandmark68TinyNet.loadFromUri('/models/face-api/');
    const [image, options] = [
      await photo(480),
      new faceapi.TinyFaceDetectorOptions({ inputSize: 320 }),
    ];
    const run = async () => {
      const faces = await faceapi.detectAllFaces(image, options).withFaceLandmarks(true);
      return faces.flatMap(({ landmarks }) => landmarks.positions.flatMap(({ x, y }) => [x, y]));
    };
    return { run };
  },

  // The library loads any Layers model with a list of labels beside it.
  async 'Teachable Machine'(start) {
    for (const script of ['/tf-1.3.1.js', '/teachablemachine.js']) await loadScript(script);
    start();
    const labels = { labels: [...'abcde'], imageSize: 224 };
    const model = await globalThis.tmImage.load(CORPUS.mobilenet.url, labels);
    const image = await photo(224);
    return { run: async () => (await model.predict(image)).map(({ probability }) => probability) };
  },

  async 'a graph model on TF.js 2.8'(start) {
    await loadScript('/tf-2.8.6.js');
    start();
    const model = await load(CORPUS.facemesh);
    const run = async () => (await infer(model, sample(CORPUS.facemesh))).flatMap((x) => [...x]);
    return { run, model };
  },
};

/** `method` is `'plain'`, `'install'` or `'warmup'`. The programs are counted from the script's load. */
export async function visit(name, method) {
  await loadScript('/dist/tfjs-warmup.min.js');
  const warnings = [];
  const onWarning = ({ code }) => warnings.push(code);
  let first;
  const { programs } = await time(async () => {
    const { run, model } = await APPS[name](
      () => method === 'install' && tfWarmup.install({ onWarning }),
    );
    first = await watch(async () => {
      if (method === 'warmup') {
        await tfWarmup.warmup(model ?? run, { repeatable: true, cache: false, onWarning });
      }
      return time(run);
    });
  });
  const { value: answer, programs: late } = first.value;
  return { answer, programs, late, warnings, firstResultMs: first.ms, freezeMs: first.freezeMs };
}
