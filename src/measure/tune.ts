import { updateRecord, type StoreError } from '../../cache/store.js';
import { messageOf, WarmupError, type Warning } from '../../warmup/error.js';
import { SHAPE_UNIFORMS } from '../../warmup/run/flags.js';
import { progressReporter, type Progress } from '../../warmup/session/progress.js';
import { isKnown, UNKNOWN_TFJS } from '../../warmup/tfjs/devices.js';
import { peekFlag } from '../../warmup/tfjs/engine.js';
import type { PinnedBackend } from '../../warmup/tfjs/pinned-backend.js';
import { isWebgl } from '../../warmup/tfjs/webgl/backend.js';
import { now } from '../../warmup/util/scheduler.js';
import { leavingZone } from '../../warmup/util/zone.js';
import { checkOptions, oneOf, rulesFor } from '../options.js';
import { accessFor } from '../storage.js';
import { Bench, type BenchOptions } from './bench.js';
import { listCandidates, type Candidate } from './candidates.js';
import { difference } from './difference.js';
import { checkLoad, type Load } from './loader.js';
import type { Inference } from './trial.js';

/**
 * A generous bound, since every candidate compiles the model from cold and then runs it several
 * times.
 */
const DEFAULT_BUDGET_MS = 120_000;
/**
 * A candidate must be 5% faster than an earlier candidate to beat it. A smaller gain is treated as
 * noise.
 */
const MARGIN = 1.05;

export interface TuneOptions extends BenchOptions {
  /** Where to store the winner, for `warmup` with the same key. */
  key?: string;
  goal?: 'first-result' | 'steady';
  /** The time budget for the whole call. Candidates that are not finished by then are skipped. */
  timeoutMs?: number;
  onProgress?: (progress: Progress) => void;
}

const TUNE_RULES = {
  ...rulesFor('shapes', 'inputs', 'outputs', 'tf', 'signal', 'key', 'timeoutMs', 'onProgress'),
  goal: oneOf('first-result', 'steady'),
};

export interface TuneResult {
  best: Candidate;
  candidates: Candidate[];
  warnings: Warning[];
}

type Answers = Map<Candidate, Inference['answers']>;

/** Measures the registered backends and the flags that matter on this device, and stores the winner. */
export const tune = (load: Load, options: TuneOptions = {}): Promise<TuneResult> =>
  leavingZone(options, (tied) => findBest(load, tied));

async function findBest(load: Load, options: TuneOptions): Promise<TuneResult> {
  checkLoad('tune', load);
  checkOptions('tune', options, TUNE_RULES);
  const { key, goal, timeoutMs = DEFAULT_BUDGET_MS, onProgress = () => {}, ...run } = options;
  const deadline = now() + timeoutMs;
  const timeLeft = (): number => Math.max(0, deadline - now());
  const progress = progressReporter(onProgress);

  return Bench.with(load, run, timeLeft, async (bench) => {
    const candidates = listCandidates(bench.backend);
    const answers: Answers = new Map();
    for (const [index, candidate] of candidates.entries()) {
      progress('compile', index, candidates.length);
      if (!timeLeft()) continue;
      try {
        answers.set(candidate, await tryOut(bench, run, candidate, timeLeft));
      } catch (error) {
        const { code } = error as WarmupError;
        // If the app's own set-up fails, there is nothing to compare with.
        if (!index || code === 'ABORTED') throw error;
        if (code !== 'TIMEOUT') {
          Object.assign(candidate, { status: 'failed', reason: messageOf(error) });
        }
      }
    }
    if (!answers.size) {
      throw new WarmupError('TIMEOUT', `timeoutMs (${timeoutMs}) left no time to tune.`);
    }

    judge(answers, bench.backend);
    const right = candidates.filter(({ status }) => status === 'ok');
    // Each backend gets a winner of its own, since the app may later warm up on any of them.
    const winners = [...new Set(right.map(({ backend }) => backend))].map((name) =>
      fastest(
        right.filter(({ backend }) => backend === name),
        goal,
      ),
    );
    const warnings: Warning[] = [];
    if (!isKnown(bench.backend)) {
      warnings.push({ ...UNKNOWN_TFJS });
    } else if (key && accessFor({ tf: options.tf }).isAllowed()) {
      warnings.push(...(await store(key, winners)));
    }
    progress('done', candidates.length, candidates.length);
    return { best: fastest(winners, goal), candidates, warnings };
  });
}

/** Runs a candidate's trial, writes the times into the candidate, and returns its answers. */
function tryOut(
  bench: Bench,
  run: BenchOptions,
  candidate: Candidate,
  timeLeft: () => number,
): Promise<Inference['answers']> {
  const { backend, flags, genericShaders } = candidate;
  return bench.trial(backend, flags, async (trial) => {
    const start = now();
    const timeoutMs = timeLeft();
    await trial.warm({ ...run, genericShaders, timeoutMs, priority: 'eager', cache: false });
    const { answers } = await trial.infer();
    const firstResultMs = now() - start;
    Object.assign(candidate, { firstResultMs, steadyMs: await trial.steadyMs() });
    return answers;
  });
}

/** Compares each candidate's answers with stock TF.js's on the app's backend. */
function judge(answers: Answers, { engine, name, instance }: PinnedBackend): void {
  const tried = [...answers.keys()];
  const stock = tried.find((each) => each.backend === name && each.flags[SHAPE_UNIFORMS] === false);
  const reference = answers.get(stock ?? tried[0])!;
  const halfFloats = isWebgl(instance) && !peekFlag(engine.ENV, 'WEBGL_RENDER_FLOAT32_ENABLED');
  for (const [candidate, given] of answers) {
    // Half floats keep about three decimal digits, and full floats about seven. Both tolerances
    // leave room for rounding errors to add up over a model's layers.
    const reason = difference(given, reference, halfFloats ? 2e-2 : 1e-3);
    Object.assign(candidate, { status: reason ? 'wrong' : 'ok', reason });
  }
}

function fastest(field: Candidate[], goal: TuneOptions['goal']): Candidate {
  const cost = (each: Candidate): number =>
    (goal === 'steady' ? each.steadyMs : each.firstResultMs)!;
  return field.reduce((best, each) => (cost(each) * MARGIN < cost(best) ? each : best));
}

function store(key: string, winners: Candidate[]): Promise<Warning[]> {
  const tunings = winners.map(({ backend, flags, genericShaders }) => ({
    backend,
    flags,
    genericShaders,
  }));
  return updateRecord(key, () => ({ tunings })).then(
    () => [],
    ({ code, message }: StoreError) => [{ code, message }],
  );
}
