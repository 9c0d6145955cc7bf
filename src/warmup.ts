import { Owner } from '../warmup/owner/owner.js';
import { applyFlags, type FlagChanges } from '../warmup/run/flags.js';
import { holdSamples } from '../warmup/run/samples.js';
import { checkTarget, targetOf, type Target } from '../warmup/run/targets.js';
import type { Session } from '../warmup/session/session.js';
import { findEngine, isKnownEngine } from '../warmup/tfjs/engine.js';
import type { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { checkOptions, WARMUP_RULES, withDefaults, type WarmupOptions } from './options.js';
import { Hints } from './hints.js';
import { accessFor } from './storage.js';
import { within } from '../warmup/util/clock.js';
import { leavingZone } from '../warmup/util/zone.js';
import { reporting, type Report } from './report.js';
import { TargetRun } from './target-run.js';

/**
 * The longest that a call waits for its record before it compiles, to learn the flags that `tune`
 * stored. A working store answers well within this time, and a stuck store adds only a short delay.
 */
const TUNING_GRACE_MS = 250;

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
  const known = targetOf(target);
  return leavingZone(options, (tied) => warmupOn(known, tied));
}

/** How `measure` and `bridge` depart from a plain warm-up. */
export interface Variation {
  /** The backend to warm, instead of the app's active backend. */
  backend?: PinnedBackend;
  /** Runs the target, instead of `call.run()`. */
  run?(call: TargetRun, session: Session): Promise<unknown>;
}

/** Runs the steps of a warm-up in order. `warmup`, `measure` and `bridge` all come through here. */
export async function warmupOn(
  target: Target,
  givenOptions: WarmupOptions,
  { backend: chosen, run = (call) => call.run() }: Variation = {},
): Promise<Report<unknown>> {
  // Check the arguments and hold the sample tensors. This comes before the first `await`, since the
  // app may dispose its samples as soon as the call returns.
  checkOptions('warmup', givenOptions, WARMUP_RULES);
  checkTarget(target, givenOptions);
  const engine = findEngine(givenOptions.tf);
  const [options, releaseSamples] = holdSamples(engine, withDefaults(givenOptions));

  return reporting(options, async (session) => {
    session.lifetime.atEnd(releaseSamples);
    const call = new TargetRun(session, engine, target, options);
    const cache = isKnownEngine(engine) ? options.cache : false;
    const access = accessFor({ ...options, cache }, session.warnings);
    const hints = new Hints(session, access, options);
    hints.open(call.name);

    // Configure: the flags and the kind of shaders must be settled before anything compiles.
    const backend = chosen ?? (await session.appBackend(engine));
    const flags = await configure(session, call, hints, backend, options);

    // Run the target, and save what it used while the GPU builds all that has been asked for.
    hints.start(() => call.isLoading);
    const value = await run(call, session);
    // A model that was loading has a name only now.
    hints.open(call.name);
    const hintsFit = await hints.finish(call.weights);

    // Hand over to the app. From now on a miss compiles without blocking, unless the app has opted
    // out, and is stored in the record.
    session.owner.policy.decide(session.turn, 'defersMisses', options.deferMisses !== false);
    call.noteWarm();
    call.watchMisses(hints.learner());
    return { value, flags, key: hints.record?.key, specialise: call.specialiser(), ...hintsFit };
  });
}

/** Sets the flags, attaches the session, and gives the flags that it changed. */
async function configure(
  session: Session,
  call: TargetRun,
  { record }: Hints,
  backend: PinnedBackend,
  { key, genericShaders, shapeUniforms = 'auto', shapes = [] }: WarmupOptions,
): Promise<FlagChanges> {
  // Only a key that the app gave can have a tuning.
  const stored = key
    ? await session.lifetime.race(within(TUNING_GRACE_MS, record?.contents))
    : undefined;
  const tuning = stored?.tunings?.find((each) => each.backend === backend.name);
  call.ownShaders = genericShaders ?? (!!shapeUniforms && tuning?.genericShaders !== false);
  const shapesWouldShare = !call.ownShaders && !tuning && shapes.length > 1;
  const flags = applyFlags(Owner.of(backend), {
    shapeUniforms,
    wouldShare: shapesWouldShare,
    tuned: tuning?.flags,
  });
  session.attach(backend, call.ownShaders);
  session.lifetime.check();
  return flags;
}
