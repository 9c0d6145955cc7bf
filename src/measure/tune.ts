import { updateRecord, type StoreError, type Tuning } from '../../cache/store.js';
import { messageOf, WarmupError, type Warning } from '../../warmup/error.js';
import { SHAPE_UNIFORMS } from '../../warmup/flags.js';
import { progressReporter, type Progress } from '../../warmup/progress.js';
import { now } from '../../warmup/util/scheduler.js';
import { findEngine, peekFlag, readyBackend, type Engine } from '../../warmup/tfjs/engine.js';
import { backendNames, inSandbox } from '../../warmup/tfjs/sandbox.js';
import { isWebgl } from '../../warmup/tfjs/webgl-backend.js';
import { checkOptions, oneOf, WARMUP_RULES } from '../options.js';
import { warmup } from '../warmup.js';
import {
  checkLoad,
  checkSignal,
  Trial,
  type Inference,
  type Load,
  type TrialOptions,
} from './trial.js';

const DEFAULT_BUDGET_MS = 120_000;
/** A candidate must be this much faster than an earlier one to beat it. Less is noise. */
const MARGIN = 1.05;

export interface TuneOptions extends TrialOptions {
  /** Where to store the winner, for `warmup` with the same key. */
  key?: string;
  goal?: 'first-result' | 'steady';
  /** The time budget. Candidates that it leaves no time for are skipped. */
  timeoutMs?: number;
  onProgress?: (progress: Progress) => void;
}

const NAMES = [
  'shapes',
  'inputs',
  'outputs',
  'tf',
  'signal',
  'key',
  'timeoutMs',
  'onProgress',
] as const;
const TUNE_RULES = {
  ...Object.fromEntries(NAMES.map((name) => [name, WARMUP_RULES[name]])),
  goal: oneOf('first-result', 'steady'),
};

export interface Candidate extends Tuning {
  /** `'wrong'`: its answers differ from stock TF.js's on the active backend. */
  status: 'ok' | 'wrong' | 'failed' | 'skipped';
  /** From model loaded to first result, warm-up included. */
  firstResultMs?: number;
  steadyMs?: number;
  /** Why the status is not `'ok'`. */
  reason?: string;
}

export interface TuneResult {
  best: Candidate;
  candidates: Candidate[];
  warnings: Warning[];
}

/** What is tried on WebGL, after the default. The first is stock TF.js, whose answers are the reference. */
const WEBGL_VARIANTS: Omit<Tuning, 'backend'>[] = [
  { genericShaders: false, flags: { [SHAPE_UNIFORMS]: false } },
  { genericShaders: true, flags: { WEBGL_PACK_DEPTHWISECONV: false } },
  { genericShaders: true, flags: { WEBGL_PACK: false } },
  { genericShaders: false, flags: { [SHAPE_UNIFORMS]: true } },
];

/** Measures the registered backends and the flags that matter on this device, and stores the winner. */
export async function tune(load: Load, options: TuneOptions = {}): Promise<TuneResult> {
  checkLoad('tune', load);
  checkOptions('tune', options, TUNE_RULES);
  const { key, goal, timeoutMs = DEFAULT_BUDGET_MS, onProgress = () => {}, ...run } = options;
  const deadline = now() + timeoutMs;
  const engine = findEngine(run.tf);
  await readyBackend(engine);
  const progress = progressReporter(onProgress);
  const candidates = listCandidates(engine);
  const answers = new Map<Candidate, Inference['answers']>();

  for (const [index, candidate] of candidates.entries()) {
    checkSignal(run);
    progress('compile', index, candidates.length);
    if (now() >= deadline) continue;
    try {
      answers.set(candidate, await tryOut(engine, load, run, candidate, deadline));
    } catch (error) {
      checkSignal(run);
      // If the app's own set-up fails, there is nothing to compare with.
      if (!index) throw error;
      const isLate = (error as WarmupError).code === 'TIMEOUT';
      if (!isLate) Object.assign(candidate, { status: 'failed', reason: messageOf(error) });
    }
  }
  if (!answers.size) {
    throw new WarmupError('TIMEOUT', `timeoutMs (${timeoutMs}) left no time to tune.`);
  }

  const stock = candidates.find(
    (each) => answers.has(each) && each.flags[SHAPE_UNIFORMS] === false,
  );
  const reference = answers.get(stock?.backend === engine.backendName ? stock : candidates[0])!;
  const halfFloats =
    isWebgl(engine.backend) && !peekFlag(engine.ENV, 'WEBGL_RENDER_FLOAT32_ENABLED');
  for (const [candidate, given] of answers) {
    const reason = difference(given, reference, halfFloats ? 2e-2 : 1e-3);
    Object.assign(candidate, { status: reason ? 'wrong' : 'ok', reason });
  }

  const cost = (each: Candidate): number =>
    (goal === 'steady' ? each.steadyMs : each.firstResultMs)!;
  const fastest = (field: Candidate[]): Candidate =>
    field.reduce((best, each) => (cost(each) * MARGIN < cost(best) ? each : best));
  const right = candidates.filter(({ status }) => status === 'ok');
  const winners = [...new Set(right.map(({ backend }) => backend))].map((name) =>
    fastest(right.filter(({ backend }) => backend === name)),
  );
  const warnings: Warning[] = [];
  if (key) {
    const tunings = winners.map(({ backend, flags, genericShaders }) => ({
      backend,
      flags,
      genericShaders,
    }));
    await updateRecord(key, () => ({ tunings })).catch(({ code, message }: StoreError) =>
      warnings.push({ code, message }),
    );
  }
  progress('done', candidates.length, candidates.length);
  return { best: fastest(winners), candidates, warnings };
}

/** The app's own set-up comes first, and the plain CPU backend, which is slow to try, last. */
function listCandidates(engine: Engine): Candidate[] {
  const active = engine.backendName;
  const names = [...new Set([active, ...backendNames(engine).filter((name) => name !== 'cpu')])];
  const isGl = (name: string): boolean =>
    name === active ? isWebgl(engine.backend) : name === 'webgl';
  const plain = (backend: string): Tuning => ({
    backend,
    flags: {},
    genericShaders: isGl(backend),
  });
  const variants = names
    .filter(isGl)
    .flatMap((backend) => WEBGL_VARIANTS.map((each) => ({ backend, ...each })));
  const cpu = backendNames(engine).filter((name) => !names.includes(name));
  return [...names.map(plain), ...variants, ...cpu.map(plain)].map((tuning) => ({
    ...structuredClone(tuning),
    status: 'skipped',
    reason: 'The time budget ran out.',
  }));
}

function tryOut(
  engine: Engine,
  load: Load,
  run: TrialOptions,
  candidate: Candidate,
  deadline: number,
): Promise<Inference['answers']> {
  const { backend, flags, genericShaders } = candidate;
  return inSandbox(engine, backend, flags, () =>
    Trial.with(engine, load, run, async (trial) => {
      const start = now();
      const timeoutMs = Math.max(0, deadline - start);
      await warmup(trial.model, {
        ...run,
        genericShaders,
        timeoutMs,
        priority: 'eager',
        cache: false,
      });
      const { answers } = await trial.infer();
      candidate.firstResultMs = now() - start;
      candidate.steadyMs = await trial.steadyMs();
      return answers;
    }),
  );
}

/** Names the first element that is further from the reference than a share of its largest value. */
function difference(
  given: Inference['answers'],
  reference: Inference['answers'],
  share: number,
): string | undefined {
  for (const [output, wanted] of reference.entries()) {
    const values = Array.from(wanted as ArrayLike<number>);
    const largest = values.reduce(
      (most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most),
      0,
    );
    const actual = given[output] as ArrayLike<number>;
    if (actual.length !== values.length) return `Output ${output} has another size.`;
    const at = values.findIndex(
      (x, i) => !Object.is(x, actual[i]) && !(Math.abs(x - actual[i]) <= share * largest),
    );
    if (at >= 0) return `Output ${output}, element ${at}, is ${actual[at]} and not ${values[at]}.`;
  }
}
