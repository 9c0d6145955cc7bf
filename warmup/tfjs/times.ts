import type { Job } from '../inputs.js';
import { sleep } from '../util/scheduler.js';
import type { Engine, Tensor } from './engine.js';
import { isWebgpu } from './webgpu-device.js';

/** What `tf.time` says of a steady inference. A figure that the backend cannot give is null. */
export interface TfTimes {
  uploadWaitMs: number | null;
  kernelMs: number | null;
  downloadWaitMs: number | null;
  wallMs: number | null;
}

/** `tf.time` sees only what runs synchronously, so a dynamic graph has no such times. */
export async function tfTimes(engine: Engine, job: Job, inputs: Tensor[]): Promise<TfTimes> {
  const timer = engine as Engine & { time(work: () => void): Promise<Record<string, unknown>> };
  let outputs!: Tensor[] | Promise<Tensor[]>;
  const timing = timer.time(() => {
    outputs = job.adapter.predict(inputs, job.outputs);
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
