import { sleep, watchFreezes } from '../../warmup/util/scheduler.js';
import { findEngine, readyBackend } from '../../warmup/tfjs/engine.js';
import type { TfTimes } from '../../warmup/tfjs/times.js';
import { inSandbox, type Sandbox } from '../../warmup/tfjs/sandbox.js';
import { checkOptions, WARMUP_RULES, type WarmupOptions } from '../options.js';
import { warmup } from '../warmup.js';
import { checkLoad, checkSignal, Trial, type Load } from './trial.js';

/** The warm run's options. Its `cache` is `false` unless they say otherwise. */
export type MeasureOptions = WarmupOptions;

export interface FirstInference {
  /** The first inference, from upload to read-back. */
  firstMs: number;
  /** From model loaded to first result. For `warm`, that takes in the warm-up. */
  firstResultMs: number;
  /** The longest block of the main thread in that time. */
  longestFreezeMs: number;
  /** The programs that the first inference itself compiled. */
  programs: number;
}

export interface Measurement {
  backend: string;
  /** With stock TF.js. */
  cold: FirstInference;
  /** After `warmup`. */
  warm: FirstInference;
  /** The median of later inferences on the warmed model. */
  steadyMs: number;
  times: TfTimes;
}

/** Times a model's first inference without and with `warmup`, each on a cold copy of the backend. */
export async function measure(load: Load, options: MeasureOptions = {}): Promise<Measurement> {
  checkLoad('measure', load);
  checkOptions('measure', options, WARMUP_RULES);
  const engine = findEngine(options.tf);
  await readyBackend(engine);
  const backend = engine.backendName;
  const fromCold = <T>(work: (trial: Trial, sandbox: Sandbox) => Promise<T>): Promise<T> =>
    inSandbox(engine, backend, {}, (sandbox) =>
      Trial.with(engine, load, options, (trial) => work(trial, sandbox)),
    );

  const cold = await fromCold((trial, sandbox) => timeFirst(trial, sandbox));
  return fromCold(async (trial, sandbox) => {
    const warm = await timeFirst(trial, sandbox, () =>
      warmup(trial.model, { cache: false, ...options }),
    );
    const steadyMs = await trial.steadyMs();
    checkSignal(options);
    return { backend, cold, warm, steadyMs, times: await trial.tfTimes() };
  });
}

async function timeFirst(
  trial: Trial,
  sandbox: Sandbox,
  prepare?: () => Promise<unknown>,
): Promise<FirstInference> {
  // The page gets to paint, and the loading does not count as a freeze.
  await sleep(20);
  const start = performance.now();
  const stopWatching = watchFreezes();
  try {
    await prepare?.();
    const before = sandbox.programs;
    const { ms: firstMs } = await trial.infer();
    const firstResultMs = performance.now() - start;
    const programs = sandbox.programs - before;
    return { firstMs, firstResultMs, longestFreezeMs: stopWatching(), programs };
  } finally {
    stopWatching();
  }
}
