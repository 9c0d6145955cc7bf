import { messageOf } from '../error.js';
import type { Job } from '../inputs.js';
import { sleep } from '../scheduler.js';
import type { Engine, Tensor } from './engine.js';
import { isGraphModel } from './graph-model.js';
import { isLayersModel } from './layers-model.js';
import { isWebgpu } from './webgpu-device.js';

/** What `tf.time` says of a steady inference. A figure that the backend cannot give is null. */
export interface TfTimes {
  uploadWaitMs: number | null;
  kernelMs: number | null;
  downloadWaitMs: number | null;
  wallMs: number | null;
}

/** Calls a model as an app would: synchronously if its graph allows. */
export function predict({ adapter, outputs }: Job, inputs: Tensor[]): Tensor[] | Promise<Tensor[]> {
  const { model } = adapter;
  if (isLayersModel(model))
    return [outputs ? model.execute(inputs, outputs) : model.predict(inputs)].flat();
  if (!isGraphModel(model)) return [];
  const feed = Object.fromEntries(adapter.inputs.map(({ name }, index) => [name, inputs[index]]));
  try {
    return [model.execute(feed, outputs)].flat();
  } catch (error) {
    // TF.js's way of saying that the graph is dynamic.
    if (!messageOf(error).includes('executeAsync')) throw error;
    return model.executeAsync(feed, outputs).then((results) => [results].flat());
  }
}

/** `tf.time` sees only what runs synchronously, so a dynamic graph has no such times. */
export async function tfTimes(engine: Engine, job: Job, inputs: Tensor[]): Promise<TfTimes> {
  const timer = engine as Engine & { time(work: () => void): Promise<Record<string, unknown>> };
  let outputs!: ReturnType<typeof predict>;
  const timing = timer.time(() => {
    outputs = predict(job, inputs);
    if (!Array.isArray(outputs) || isWebgpu(engine.backend)) return;
    for (const output of outputs) engine.backend.readSync(output.dataId);
  });
  // A timer query that the driver calls disjoint never gives its result.
  const times = await Promise.race([timing, sleep(2000)]);
  for (const output of await outputs) output.dispose();
  const figure = (name: keyof TfTimes): number | null =>
    Array.isArray(outputs) && typeof times?.[name] === 'number' ? times[name] : null;
  return {
    uploadWaitMs: figure('uploadWaitMs'),
    kernelMs: figure('kernelMs'),
    downloadWaitMs: figure('downloadWaitMs'),
    wallMs: figure('wallMs'),
  };
}
