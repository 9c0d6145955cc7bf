import { registerBackend, useBackend } from '../support/backends.js';
import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { sleep } from '../support/spy.js';
import { METHODS } from './methods.js';
import { median, settle, time, watch } from './stopwatch.js';

const STEADY_RUNS = 3;
const STEADY_PAIRS = 11;
const LINGER_MS = 300;

async function timeInference(run, spec) {
  const input = sample(spec);
  return (await time(() => run(input))).ms;
}

/** Warms the model in this page, and gives a function that times one inference. */
export async function contender(name) {
  const spec = CORPUS[name];
  const model = await load(spec);
  await tfWarmup.warmup(model, { shapes: [spec.shape], cache: false });
  return () => timeInference((input) => infer(model, input), spec);
}

/** Our steady time over stock's. They take turns, so that the machine's drift falls on both. */
async function steadyRatio(name, stock) {
  const frame = Object.assign(document.createElement('iframe'), { src: location.href });
  await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
  const module = await frame.contentWindow.eval(`import(${JSON.stringify(import.meta.url)})`);
  const warmed = await module.contender(name);
  const ratios = [];
  for (let i = 0; i < STEADY_PAIRS; i++) ratios.push((await warmed()) / (await stock()));
  return median(ratios);
}

async function digest(outputs) {
  const bytes = await new Blob(outputs).arrayBuffer();
  return new Uint32Array(await crypto.subtle.digest('SHA-256', bytes)).join();
}

/**
 * One visit, timed from model loaded to first result. Afterwards `steady` times later inferences,
 * `turns` compares them with a warmed copy's, and `linger` leaves time to write caches to disk.
 */
export async function run(name, methodName, { backend = 'webgl', steady, turns, linger } = {}) {
  const [spec, method] = [CORPUS[name], METHODS[methodName]];
  for (const [flag, value] of Object.entries(method.flags ?? {})) tf.env().set(flag, value);
  await useBackend(backend);
  if (method.registers) await registerBackend(method.registers);
  const model = await load(spec);
  const tensors = tf.memory().numTensors;
  const input = sample(spec);
  await settle();

  let first, prepared;
  const inferOnce = (tensor) => infer(model, tensor);
  const whole = await watch(async () => {
    prepared = await method.prepare?.(model, spec);
    first = await time(() => inferOnce(input));
  });
  const { numTensors, numBytesInGPUAllocated = 0 } = tf.memory();
  const figures = {
    firstResultMs: whole.ms,
    firstMs: first.ms,
    freezeMs: whole.freezeMs,
    frameGapMs: whole.frameGapMs,
    programs: whole.programs,
    firstPrograms: first.programs,
    gpuMB: numBytesInGPUAllocated / 2 ** 20,
    leaked: numTensors - tensors,
    warnings: prepared?.warnings?.map(({ code }) => code).join(),
    answer: await digest(first.value),
  };

  const again = () => timeInference(inferOnce, spec);
  if (steady) {
    const times = [];
    for (let i = 0; i < STEADY_RUNS; i++) times.push(await again());
    figures.steadyMs = median(times);
  }
  if (turns) figures.steadyRatio = await steadyRatio(name, again);
  if (linger) await sleep(LINGER_MS);
  return figures;
}
