// Warms a target that consists of models, and skips any model that is still warm from an earlier
// call.
import type { Flags } from '../manifest.js';
import { messageOf, WarmupError } from '../error.js';
import { Recording } from '../session/recording.js';
import type { Session } from '../session/session.js';
import { isTensor } from '../tfjs/engine.js';
import type { Steppable } from '../tfjs/models/adapter.js';
import { checkAlive, type Job } from './inputs.js';
import { Pass } from './pass.js';
import { Placement } from './placement.js';

/**
 * A job is repeated while its weights move to the GPU. They never move back, so a pass or two is
 * usually enough, and this bound has room to spare.
 */
const MAX_PASSES = 4;

/** A model's last finished warm-up. */
interface Memo {
  /** The shapes and outputs, as JSON. */
  request: string;
  /** The `dataId` of each sample. */
  samples: WeakSet<object>;
  flags: Flags;
  recording: Recording;
}

const memosOf = ({ owner }: Session): WeakMap<object, Memo> =>
  owner.slot(memosOf, () => new WeakMap());

/** Steps through each model at each of its shapes, on the session's backend. */
export async function runModels(session: Session, jobs: Job[]): Promise<void> {
  const total = jobs.reduce((sum, { adapter, runs }) => sum + adapter.steps * runs.length, 0);
  let done = 0;
  const showProgress = (): void => session.progress('compile', done, total);
  session.lifetime.atEnd(session.pacer.onAdvance(showProgress));
  showProgress();

  for (const job of jobs) {
    if (!job.adapter.steppable) {
      const message = 'This model is not one we know, so it runs in one piece.';
      session.warnings.add('UNKNOWN_INTERNALS', message);
    }
    const recording = earlierRecording(session, job) ?? (await runJob(session, job, () => done++));
    remember(session, job, recording);
    session.recorder.recording.addAll(recording);
  }
}

const samplesOf = ({ runs }: Job): object[] =>
  runs.flat().flatMap((x) => (isTensor(x) ? x.dataId : []));

const requestOf = ({ runs, outputs }: Job): string =>
  JSON.stringify([runs.flat().map((x) => (isTensor(x) ? { sample: x.shape } : x)), outputs]);

const flagsOf = ({ backend }: Session): Flags => backend.run(() => backend.engine.ENV.flags);

function remember(session: Session, job: Job, recording: Recording): void {
  memosOf(session).set(job.adapter.model, {
    request: requestOf(job),
    samples: new WeakSet(samplesOf(job)),
    flags: { ...flagsOf(session) },
    recording,
  });
}

/**
 * Returns an earlier call's recording of the same job, if the flags are unchanged and the device
 * still has its programs.
 */
function earlierRecording(session: Session, job: Job): Recording | undefined {
  const memo = memosOf(session).get(job.adapter.model);
  const flags = flagsOf(session);
  const isWarm =
    memo?.request === requestOf(job) &&
    samplesOf(job).every((dataId) => memo.samples.has(dataId)) &&
    Object.entries(memo.flags).every(([flag, value]) => flags[flag] === value) &&
    memo.recording.sources.every((source) => session.device.has(source));
  return isWarm ? memo.recording : undefined;
}

/** Vue's `ref` and `reactive` wrap a model in a proxy, which has a `__v_raw` property. */
const isVueProxy = (model?: object): boolean => !!(model as { __v_raw?: object })?.__v_raw;

/**
 * Makes the job's runs, and repeats them until they use the same programs as the app's inference
 * will.
 */
export async function runJob(
  session: Session,
  job: Job<Steppable>,
  onStep: () => void,
): Promise<Recording> {
  const whole = new Recording();
  let isDry = job.adapter.pure;
  try {
    for (let passes = 1; ; passes++) {
      const { refusals } = session;
      const recording = new Recording(whole);
      const placement = new Placement(session.backend.engine, session.device);
      const options = { recording, onStep, hooks: () => [placement.watch()] };
      for (const run of job.runs) {
        while ((await new Pass(session, options).run(job, run, isDry)) === 'needs values') {
          isDry = false;
        }
      }
      // Where the driver refused a shader of ours, the app's run will take TF.js's path.
      const hasChanged = placement.hasChanged || session.refusals > refusals;
      if (hasChanged && passes < MAX_PASSES) continue;
      recording.commit();
      return whole;
    }
  } catch (error) {
    session.lifetime.check();
    checkAlive(job.adapter);
    if (error instanceof WarmupError) throw error;
    const fix = isVueProxy(job.adapter.model)
      ? "It is wrapped in Vue's reactivity, where TF.js cannot find its weights. Hold it in shallowRef(), or pass it through markRaw()."
      : 'Check `shapes` and `outputs`, or pass real samples as `inputs`.';
    throw new WarmupError('RUN_FAILED', `The model failed: ${messageOf(error)}\n${fix}`, error);
  }
}
