import { Owner } from '../warmup/owner/owner.js';
import { applyFlags, type FlagChanges } from '../warmup/run/flags.js';
import { holdSamples } from '../warmup/run/samples.js';
import { checkTarget, targetOf, type Target } from '../warmup/run/targets.js';
import type { Session } from '../warmup/session/session.js';
import { findEngine, isKnownEngine } from '../warmup/tfjs/engine.js';
import type { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { checkOptions, WARMUP_RULES, withDefaults, type WarmupOptions } from './options.js';
import { Manifests } from './records/manifests.js';
import { Recall } from './records/recall.js';
import { rememberVerdicts } from './records/verdicts.js';
import { reporting, type Report } from './report.js';
import { TargetRun } from './target-run.js';

/** A `tf.GraphModel` or a `tf.LayersModel`, of any copy of TF.js. */
export interface Model {
  predict(...args: never[]): unknown;
  execute(...args: never[]): unknown;
}

/** Runs a function once without freezing the page, and gives its value. */
export function warmup<T>(run: () => T, options?: WarmupOptions): Promise<Report<Awaited<T>>>;
/** Compiles while a model loads, warms the model, and gives it as the value. */
export function warmup<T>(loading: PromiseLike<T>, options?: WarmupOptions): Promise<Report<T>>;
/** Compiles what a model's first inference needs, without freezing the page. */
export function warmup(model: Model | readonly Model[], options?: WarmupOptions): Promise<Report>;
export function warmup(target: unknown, options: WarmupOptions = {}): Promise<Report<unknown>> {
  return warmupOn(targetOf(target), options);
}

/** How `measure` and `bridge` depart from a plain warm-up. */
export interface Variation {
  /** In the place of the app's active one. */
  backend?: PinnedBackend;
  /** In the place of `call.run()`. */
  run?(call: TargetRun, session: Session): Promise<unknown>;
}

/** The steps of a warm-up. */
export async function warmupOn(
  target: Target,
  givenOptions: WarmupOptions,
  { backend: chosen, run = (call) => call.run() }: Variation = {},
): Promise<Report<unknown>> {
  // Resolve. Nothing is awaited yet, so the app cannot have disposed its samples.
  checkOptions('warmup', givenOptions, WARMUP_RULES);
  checkTarget(target, givenOptions);
  const engine = findEngine(givenOptions.tf);
  const [options, releaseSamples] = holdSamples(engine, withDefaults(givenOptions));

  return reporting(options, async (session) => {
    session.lifetime.atEnd(releaseSamples);
    const call = new TargetRun(session, engine, target, options);
    const recall = new Recall(session.warnings, options.cache !== false && isKnownEngine(engine));
    const manifests = new Manifests(session, recall, options);
    recall.open(call.name);

    // Configure: the flags and the kind of shaders must be settled before anything compiles.
    const backend = chosen ?? (await session.appBackend(engine));
    const flags = await configure(session, call, recall, backend, options);

    // Run the target, and save what it used while the GPU builds all that has been asked for.
    manifests.startReplays(() => call.isLoading);
    const value = await run(call, session);
    recall.open(call.name);
    manifests.startSave();
    const manifest = await manifests.review(call.weights);

    // Hand over. What the app compiles from now on is deferred, and learned.
    const { policy, misses } = session.owner;
    policy.decide(session.turn, 'defersMisses', options.deferMisses !== false);
    call.noteWarm();
    misses.add(call.name ?? '', call.missWatcher(manifests.learner()));
    await manifests.finish();
    return { value, flags, cache: recall.status, key: recall.key, ...(manifest && { manifest }) };
  });
}

/** Sets the flags, attaches the session, and gives the flags that it changed. */
async function configure(
  session: Session,
  call: TargetRun,
  recall: Recall,
  backend: PinnedBackend,
  { key, genericShaders, shapeUniforms = 'auto', shapes = [] }: WarmupOptions,
): Promise<FlagChanges> {
  // Only a key that the app gave can have a tuning.
  const tuning = await session.lifetime.race(key ? recall.tuning(backend.name) : undefined);
  call.ownShaders = genericShaders ?? (!!shapeUniforms && tuning?.genericShaders !== false);
  const wouldShare = !call.ownShaders && !tuning && shapes.length > 1;
  const flags = applyFlags(Owner.of(backend), { shapeUniforms, wouldShare, tuned: tuning?.flags });
  session.attach(backend, call.ownShaders);
  session.lifetime.check();
  if (recall.isOn) rememberVerdicts(session.owner);
  return flags;
}
