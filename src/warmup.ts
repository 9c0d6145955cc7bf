import { holdSamples } from '../warmup/run/samples.js';
import { checkTarget, targetOf, type Target } from '../warmup/run/targets.js';
import type { Session } from '../warmup/session/session.js';
import { findEngine } from '../warmup/tfjs/engine.js';
import { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { checkOptions, WARMUP_RULES, type WarmupOptions } from './options.js';
import { reporting, type Report } from './report.js';
import { WarmupCall } from './warmup-call.js';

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
export function warmup(target: unknown, options: WarmupOptions = {}): Promise<Report<unknown>> {
  return warmupOn(targetOf(target), options);
}

/** How `measure` and `bridge` depart from a plain warm-up. */
export interface Variation {
  /** In the place of the app's active one. */
  backend?: PinnedBackend;
  /** In the place of `call.run()`. */
  run?(call: WarmupCall, session: Session): Promise<unknown>;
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
  const [options, releaseSamples] = holdSamples(engine, givenOptions);

  return reporting(options, async (session) => {
    session.lifetime.atEnd(releaseSamples);
    const call = new WarmupCall(session, engine, target, options);

    // Configure: the flags and the kind of shaders must be settled before anything compiles.
    const backend = chosen ?? (await session.lifetime.race(PinnedBackend.whenReady(engine)));
    const flags = await call.configure(backend);

    // Replay what the app ships and what visits keep using. It goes on beside the run.
    call.startReplays();

    // Run the target, and save what it used while the GPU builds all that has been asked for.
    const value = await run(call, session);
    call.startSave();
    await call.finishReplays();
    await session.drained();
    const manifest = call.reviewManifest();

    // Hand over. What the app compiles from now on is deferred, and learned.
    session.device.deferMisses(options.deferMisses !== false);
    call.startLearning();
    const stored = await call.finishSave();

    // The rest of what the last visits used replays behind the app.
    call.replayRestLater();
    return { value, flags, ...stored, ...(manifest && { manifest }) };
  });
}
