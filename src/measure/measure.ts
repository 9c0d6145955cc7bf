import type { TfTimes } from '../../warmup/tfjs/times.js';
import { sleep, watchFreezes } from '../../warmup/util/scheduler.js';
import { leavingZone } from '../../warmup/util/zone.js';
import { checkOptions, WARMUP_RULES, type WarmupOptions } from '../options.js';
import { Bench } from './bench.js';
import { checkLoad, type Load } from './loader.js';
import type { Trial } from './trial.js';

/** The options for the warm-up that is measured. Here `cache` defaults to `false`. */
export type MeasureOptions = WarmupOptions;

export interface FirstInference {
  /** The first inference, from upload to read-back. */
  firstMs: number;
  /** The time from the loaded model to its first result. For `warm`, this includes the warm-up. */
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
export const measure = (load: Load, options: MeasureOptions = {}): Promise<Measurement> =>
  leavingZone(options, (tied) => measureBoth(load, tied));

async function measureBoth(load: Load, options: MeasureOptions): Promise<Measurement> {
  checkLoad('measure', load);
  checkOptions('measure', options, WARMUP_RULES);
  const timeLeft = (): number | undefined => options.timeoutMs;
  return Bench.with(load, options, timeLeft, async (bench) => {
    const backend = bench.backend.name;
    const cold = await bench.trial(backend, {}, (trial) => timeFirst(trial));
    return bench.trial(backend, {}, async (trial) => {
      const warm = await timeFirst(trial, () =>
        trial.warm({ ...options, cache: options.cache ?? false }),
      );
      return {
        backend,
        cold,
        warm,
        steadyMs: await trial.steadyMs(),
        times: await trial.tfTimes(),
      };
    });
  });
}

async function timeFirst(trial: Trial, prepare?: () => Promise<void>): Promise<FirstInference> {
  // Waiting a little over one 60 Hz frame lets the page paint, so that loading does not count as a
  // freeze.
  await sleep(20);
  const start = performance.now();
  const stopWatching = watchFreezes();
  try {
    await prepare?.();
    const before = trial.programs;
    const { ms: firstMs } = await trial.infer();
    const firstResultMs = performance.now() - start;
    const programs = trial.programs - before;
    return { firstMs, firstResultMs, longestFreezeMs: stopWatching(), programs };
  } finally {
    stopWatching();
  }
}
