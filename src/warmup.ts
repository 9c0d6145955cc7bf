import { hash } from '../cache/hash.js';
import type { Environment } from '../cache/manifest.js';
import { WarmupError } from '../warmup/error.js';
import { applyFlags, environmentOf } from '../warmup/flags.js';
import { hasMethods } from '../warmup/util/hook.js';
import { planJobs, type Job } from '../warmup/inputs.js';
import { replay } from '../warmup/replay.js';
import { runFunction } from '../warmup/run-function.js';
import { runModels } from '../warmup/run-models.js';
import { adaptersFor, checkModels, holdsModels } from '../warmup/targets.js';
import { findEngine, readyBackend, tfjsVersion } from '../warmup/tfjs/engine.js';
import { Memory } from './memory.js';
import { checkOptions, WARMUP_RULES, type WarmupOptions } from './options.js';
import { reporting, type Report } from './report.js';

/** A `tf.GraphModel` or a `tf.LayersModel`, of any copy of TF.js. */
export interface Model {
  predict(...args: never[]): unknown;
  execute(...args: never[]): unknown;
}

/** Runs a function once without freezing the page, and gives its value. */
export function warmup<T>(run: () => T, options?: WarmupOptions): Promise<Report<Awaited<T>>>;
/** Replays a manifest while a model loads, warms the model, and gives it as the value. */
export function warmup<T>(loading: PromiseLike<T>, options?: WarmupOptions): Promise<Report<T>>;
/** Makes a model's first inference as fast as any later one, without freezing the page. */
export function warmup(model: Model | readonly Model[], options?: WarmupOptions): Promise<Report>;
export async function warmup(
  target: unknown,
  options: WarmupOptions = {},
): Promise<Report<unknown>> {
  const run = typeof target === 'function' ? (target as () => unknown) : undefined;
  const loading = !run && hasMethods(target, 'then') ? Promise.resolve(target) : undefined;
  // It is awaited later, and must not count as unhandled until then.
  void Promise.allSettled([loading]);
  checkOptions('warmup', options, WARMUP_RULES);
  if (!run && !loading) checkModels(target);
  const misplaced = run && (['shapes', 'inputs', 'outputs'] as const).find((name) => options[name]);
  if (misplaced) {
    throw new WarmupError('INVALID_OPTION', `\`${misplaced}\` is for a model, not a function.`);
  }
  const engine = findEngine(options.tf);
  const plan = (models: unknown): Job[] => planJobs(adaptersFor(models, engine), options);
  let jobs = run || loading ? undefined : plan(target);
  const nameOf = (): string | undefined =>
    options.key ??
    (jobs
      ? `model-${hash(jobs.map(({ adapter }) => adapter.describe()).join())}`
      : run && `function-${hash(`${run}`)}`);

  return reporting(options, async (session, timed) => {
    const memory = new Memory(session, options);
    const record = memory.open(nameOf());
    await session.race(readyBackend(engine));
    // Flags must be set before anything runs, and only a key that the app gave can have a tuning.
    const stored = options.key ? await session.race(record) : undefined;
    const tuning = stored?.tunings?.find(({ backend }) => backend === engine.backendName);
    const { shapeUniforms = 'auto', shapes = [] } = options;
    const generic = options.genericShaders ?? (!!shapeUniforms && tuning?.genericShaders !== false);
    const wouldShare = !generic && !tuning && shapes.length > 1;
    const flags = applyFlags(engine, { shapeUniforms, wouldShare, tuned: tuning?.flags });
    session.attach(engine, generic);
    const environment: Environment = environmentOf(engine, session.device, tfjsVersion(options.tf));

    const replays: Promise<void>[] = [];
    const startReplay = (programs: ReturnType<Memory['shipped']>): void => {
      const showProgress = (done: number, total: number): void => {
        if (!run && !jobs) session.progress('replay', done, total, 0.5);
      };
      const work = programs.then(async (entries) => {
        if (entries.length) await timed('replay', () => replay(session, entries, showProgress));
      });
      void Promise.allSettled([work]);
      replays.push(work);
    };
    startReplay(memory.shipped());
    if (record) startReplay(memory.stored(environment));

    let value: unknown;
    if (run) {
      session.progress('compile', 0, 0);
      value = await timed('compile', () => runFunction(session, run, options.repeatable));
      if (!session.journal.ops.size && !session.journal.programs.size) {
        const advice = 'Run an inference in it, or pass the TF.js that it uses as `tf`.';
        session.warn('NOTHING_CAPTURED', `The function ran no op that we could see. ${advice}`);
      }
    } else if (loading) {
      session.progress('load', 0, 0);
      session.recording = session.journal;
      value = await timed('load', () => session.race(loading));
      session.recording = undefined;
      // A wrapper's loader gives no model, but the inference that it ran has been captured.
      if (holdsModels(value) || !session.journal.ops.size) {
        session.journal.ops.clear();
        jobs = plan(value);
        if (!record && memory.open(nameOf())) startReplay(memory.stored(environment));
      }
    }
    if (jobs) await timed('compile', () => runModels(session, jobs!));
    await Promise.all(replays);
    await session.drained();
    await memory.save(environment, nameOf() ?? '');
    return { value, flags, cache: memory.status, key: memory.key };
  });
}
