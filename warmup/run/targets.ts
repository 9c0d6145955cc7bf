// Works out what kind of target the app has passed, checks it, and makes an adapter for each model.
import { WarmupError } from '../error.js';
import type { Engine } from '../tfjs/engine.js';
import type { ModelAdapter } from '../tfjs/models/adapter.js';
import { graphAdapter, isGraphModel } from '../tfjs/models/graph.js';
import { isLayersModel, layersAdapter } from '../tfjs/models/layers.js';
import { awaitedLater, describe, hasMethods } from '../util/values.js';
import { inCallersZone } from '../util/zone.js';
import type { RunOptions } from './inputs.js';

/** What the app asked us to warm. */
export type Target =
  | { kind: 'models'; models: unknown }
  | { kind: 'promise'; loading: Promise<unknown> }
  /**
   * `given` is the app's function, which identifies the target. `run` calls it in the app's Angular
   * zone.
   */
  | { kind: 'function'; given: () => unknown; run: () => unknown };

export function targetOf(given: unknown): Target {
  if (typeof given === 'function') {
    const run = given as () => unknown;
    return { kind: 'function', given: run, run: inCallersZone(run) };
  }
  if (!hasMethods(given, 'then')) return { kind: 'models', models: given };
  return { kind: 'promise', loading: awaitedLater(Promise.resolve(given)) };
}

export function checkTarget(target: Target, options: RunOptions): void {
  if (target.kind === 'models') checkModels(target.models);
  const forModels = (['shapes', 'inputs', 'outputs'] as const).find((name) => options[name]);
  if (target.kind === 'function' && forModels) {
    throw new WarmupError('INVALID_OPTION', `\`${forModels}\` is for a model, not a function.`);
  }
}

/**
 * True if `value` is a model or a list of models. It goes by their members, since `instanceof`
 * would recognise only one copy of TF.js.
 */
export function holdsModels(value: unknown): boolean {
  const items: unknown[] = [value].flat();
  return items.length > 0 && items.every((item) => isGraphModel(item) || isLayersModel(item));
}

function checkModels(value: unknown): void {
  if (holdsModels(value)) return;
  const kind = Array.isArray(value)
    ? 'an array that is empty or holds something else'
    : describe(value);
  throw new WarmupError(
    'INVALID_TARGET',
    `warmup() needs a GraphModel, a LayersModel, an array or promise of them, or a function, but got ${kind}. For a wrapper, pass () => wrapper.detect(input).`,
  );
}

export function adaptersFor(value: unknown, engine: Engine): ModelAdapter[] {
  checkModels(value);
  try {
    return [...new Set([value].flat())].map((model) =>
      isLayersModel(model) ? layersAdapter(model, engine) : graphAdapter(model as never, engine),
    );
  } catch (error) {
    const message = 'The model is not loaded. Await its load() first.';
    throw new WarmupError('INVALID_TARGET', message, error);
  }
}
