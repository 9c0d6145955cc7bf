import { WarmupError } from './error.js';
import type { Engine } from './tfjs/engine.js';
import { graphAdapter, isGraphModel } from './tfjs/graph-model.js';
import { isLayersModel, layersAdapter } from './tfjs/layers-model.js';
import type { ModelAdapter } from './tfjs/model.js';

/** Whether `value` is a model or a list of them. By shape, since `instanceof` knows one copy of TF.js. */
export function holdsModels(value: unknown): boolean {
  const items: unknown[] = [value].flat();
  return items.length > 0 && items.every((item) => isGraphModel(item) || isLayersModel(item));
}

export function checkModels(value: unknown): void {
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
    throw new WarmupError(
      'INVALID_TARGET',
      'The model is not loaded. Await its load() first.',
      error,
    );
  }
}

/** A value as an error message shows it. */
export function describe(value: unknown): string {
  try {
    return (
      typeof value === 'object' || typeof value === 'string'
        ? JSON.stringify(value)
        : typeof value === 'function'
          ? 'a function'
          : String(value)
    ).slice(0, 60);
  } catch {
    return 'an object';
  }
}
