// What a visitor's page does, for the end-to-end tests and the replay benchmark.
import { CORPUS, infer, load, sample } from './corpus.js';
import { CONV_INPUT, convNet } from './models.js';
import { countPrograms } from './spy.js';

const modelOf = async (name) => (name ? load(CORPUS[name]) : convNet([null, null, 3]));
const specOf = (name) => CORPUS[name] ?? CONV_INPUT;

/** Prewarms if asked, then loads and warms a model, and makes its first inference. */
export async function visit({
  model: name,
  prewarm,
  shape = specOf(name).shape,
  stock,
  ...options
}) {
  const replayed = prewarm && (await tfWarmup.prewarm(prewarm));
  const model = await modelOf(name);
  const warming = await countPrograms(
    () => stock || tfWarmup.warmup(model, { shapes: [shape], ...options }),
  );
  const answers = await infer(model, sample({ ...specOf(name), shape }));
  return {
    replayed: replayed?.programs.compiled,
    linked: warming.programs,
    cache: warming.value.cache,
    answers: answers.map((values) => [...values]),
  };
}

export const exportManifest = (key) => tfWarmup.exportManifest(key);

/** Registers a service worker, and waits until it is active. */
export async function register(url, options) {
  await navigator.serviceWorker.register(url, options);
  await navigator.serviceWorker.ready;
}

/** Sends the active worker a message, and gives its answer. */
export async function ask(message) {
  const { active } = await navigator.serviceWorker.ready;
  const { port1, port2 } = new MessageChannel();
  active.postMessage(message, [port2]);
  return new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
}

export async function loadOnly(name) {
  return (await modelOf(name)).inputs.length;
}
