import type { Flags } from '../cache/manifest.js';
import { Attempt, MAX_BREAKS } from './attempt.js';
import type { Device } from './device.js';
import { messageOf, WarmupError } from './error.js';
import { checkAlive, makeInput, type Job, type Run } from './inputs.js';
import { Journal } from './journal.js';
import { sleep } from './util/scheduler.js';
import type { Session } from './session.js';
import { clone, disposeUnkept, isTensor, type Tensor } from './tfjs/engine.js';
import { as3D } from './webgl/layout.js';

/** Weights only ever move to the GPU, so their places settle in a pass or two. */
const MAX_PASSES = 4;
const CLEAN_UP_MS = 500;

/** Thrown through a sketched run that turns out to read one of its own results. */
const NEEDS_VALUES = new Error('The model reads what it computes.');

/** A model's last finished warm-up. */
interface Memo {
  device: Device;
  request: string;
  flags: Flags;
  journal: Journal;
}

const memos = new WeakMap<object, Memo>();

/** Steps through each model at each of its shapes. */
export async function runModels(session: Session, jobs: Job[]): Promise<void> {
  const total = jobs.reduce((sum, { adapter, runs }) => sum + adapter.steps * runs.length, 0);
  let done = 0;
  session.onAdvance = () => session.progress('compile', done, total);
  session.onAdvance();

  for (const job of jobs) {
    const { adapter, runs, outputs } = job;
    if (!adapter.steppable) {
      session.warn('UNKNOWN_INTERNALS', 'This model is not one we know, so it runs in one piece.');
    }
    const { device, engine } = session;
    const request = JSON.stringify([runs.flat().map((x) => (isTensor(x) ? x.id : x)), outputs]);
    const memo = memos.get(adapter.model);
    const isWarm =
      memo?.device === device &&
      memo.request === request &&
      Object.entries(memo.flags).every(([flag, value]) => engine.ENV.flags[flag] === value) &&
      [...memo.journal.programs.keys()].every((source) => device.has(source));
    const journal = isWarm ? memo.journal : await runJob(session, job, () => done++);
    await session.drained();
    memos.set(adapter.model, { device, request, flags: { ...engine.ENV.flags }, journal });
    session.journal.addAll(journal);
  }
}

/**
 * Which shader an op needs depends on where its inputs are. A small weight that one op used on the
 * CPU and a later op uploaded takes another path the next time, so the runs are then made again.
 */
async function runJob(session: Session, job: Job, onStep: () => void): Promise<Journal> {
  const journal = new Journal();
  const usedOnCpu = new Set<object>();
  session.onKernel = ({ inputs }, { kernel, inputShapes: [from], outputShapes: [to] }) => {
    if (kernel === 'Reshape' && `${as3D(from).slice(1)}` === `${as3D(to).slice(1)}`) return;
    for (const { dataId } of inputs) if (!session.device.onGpu(dataId)) usedOnCpu.add(dataId);
  };
  // What a pure model computes from zeros is thrown away, so drawing all of it would only cost time.
  let sketch = job.adapter.pure && !job.runs.flat().some(isTensor);
  try {
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      usedOnCpu.clear();
      journal.ops.clear();
      try {
        for (const run of job.runs) await runOnce(session, job, run, { journal, sketch, onStep });
      } catch (error) {
        if (error !== NEEDS_VALUES) throw error;
        sketch = false;
        continue;
      }
      if (![...usedOnCpu].some((dataId) => session.device.onGpu(dataId))) break;
    }
  } catch (error) {
    session.check();
    checkAlive(job.adapter);
    if (error instanceof WarmupError) throw error;
    const fix = 'Check `shapes` and `outputs`, or pass real samples as `inputs`.';
    throw new WarmupError('RUN_FAILED', `The model failed: ${messageOf(error)}\n${fix}`, error);
  }
  return journal;
}

async function runOnce(
  session: Session,
  { adapter, outputs }: Job,
  run: Run,
  { journal, sketch, onStep }: { journal: Journal; sketch: boolean; onStep: () => void },
): Promise<void> {
  const { engine } = session;
  const made: Tensor[] = [];

  async function step<T>(work: () => T): Promise<T> {
    for (let breaks = 0; ; breaks++) {
      await session.pace();
      // An asynchronous read leaves its values with the tensor, for the second try to find.
      const attempt = (session.attempt = new Attempt(breaks < MAX_BREAKS, !breaks));
      attempt.sketching = sketch;
      const seen = (session.recording = new Journal());
      try {
        const result = work();
        if (!attempt.wait) {
          journal.addAll(seen);
          onStep();
          return result;
        }
      } catch (error) {
        if (!attempt.wait) throw error;
      } finally {
        session.attempt = session.recording = undefined;
        if (attempt.wait) attempt.discard();
        for (const tensor of attempt.tensors) made.push(tensor);
      }
      seen.ops.clear();
      journal.addAll(seen);
      await session.race(attempt.wait);
      if (sketch && !attempt.sketching) throw NEEDS_VALUES;
    }
  }

  try {
    // The clones keep the samples alive should the caller dispose them meanwhile.
    const inputs = run.map((given, index) =>
      isTensor(given)
        ? clone(engine, given)
        : makeInput(engine, given, adapter.inputs[index].dtype),
    );
    made.push(...inputs);
    const running = adapter.run(step, inputs, outputs);
    // A failed session stops the run at its next step, and it is left a moment to clean up.
    const results = await session.race(running).catch(async (error) => {
      await Promise.race([running, sleep(CLEAN_UP_MS)]);
      throw error;
    });
    // A graph may give one of its weights as an output.
    made.push(...results.filter((result) => result.id > inputs[0]?.id));
    await session.race(Promise.all(await step(() => results.map((result) => result.data()))));
  } finally {
    disposeUnkept(made);
  }
}
