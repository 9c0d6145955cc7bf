import { registerBackend, useBackend } from '../support/backends.js';
import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { METHODS } from './methods.js';
import { median, settle, time, watch } from './stopwatch.js';

const STEADY_RUNS = 2;

async function timeInference(run, spec) {
  const input = sample(spec);
  return (await time(() => run(input))).ms;
}

async function digest(outputs) {
  const bytes = await new Blob(outputs).arrayBuffer();
  return new Uint32Array(await crypto.subtle.digest('SHA-256', bytes)).join();
}

/** One visit, timed from model loaded to first result. Afterwards `steady` times the next inferences. */
export async function run(name, methodName, { backend = 'webgl', steady } = {}) {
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
  return figures;
}
