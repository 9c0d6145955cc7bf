import { WarmupError } from '../../warmup/error.js';
import { adaptersFor, holdsModels } from '../../warmup/run/targets.js';
import { idWatermark, type Engine } from '../../warmup/tfjs/engine.js';
import { describe } from '../../warmup/util/values.js';
import type { Model } from '../warmup.js';

/**
 * The app's function that gives a model. If it loads a new model at each call, we dispose those
 * models.
 */
export type Load = () => Model | PromiseLike<Model>;

/** Waits for a promise, unless the call is aborted or runs out of time first. */
export type Race = <T>(promise: T | PromiseLike<T>) => Promise<T>;

export function checkLoad(caller: string, load: unknown): void {
  if (typeof load === 'function') return;
  const example = 'such as () => tf.loadGraphModel(url)';
  const message = `${caller}() needs a function that loads a model, ${example}, but got ${describe(load)}.`;
  throw new WarmupError('INVALID_TARGET', message);
}

/**
 * Calls the app's `load`, and tracks which models are ours to dispose. A model is ours if all its
 * weights were made during the call that gave it, and no other call gave the same model.
 */
export class Loader {
  readonly #engine: Engine;
  readonly #load: Load;
  readonly #race: Race;
  readonly #ready: Model[] = [];
  readonly #seen = new WeakSet<Model>();
  readonly #ours = new Set<Model>();
  #isStarted = false;
  #isClosed = false;

  constructor(engine: Engine, load: Load, race: Race) {
    this.#engine = engine;
    this.#load = load;
    this.#race = race;
  }

  async next(): Promise<Model> {
    // It takes two calls to see whether `load` returns the same model each time, so both are made
    // before any model is disposed.
    const wanted = this.#isStarted ? 1 : 2;
    this.#isStarted = true;
    while (this.#ready.length < wanted) this.#ready.push(await this.#race(this.#loadOne()));
    return this.#ready.shift()!;
  }

  release(model: Model): void {
    if (this.#ours.delete(model)) (model as { dispose?(): void }).dispose?.();
  }

  close(): void {
    this.#isClosed = true;
    for (const model of this.#ours) this.release(model);
  }

  async #loadOne(): Promise<Model> {
    const watermark = idWatermark(this.#engine);
    const model = await this.#load();
    if (!holdsModels(model)) {
      const message = `The function must give a GraphModel or a LayersModel, but gave ${describe(model)}. A wrapper's call cannot be measured here: use install() and stats().`;
      throw new WarmupError('INVALID_TARGET', message);
    }
    const weights = adaptersFor(model, this.#engine).flatMap((adapter) => adapter.weights());
    const isNew = weights.length > 0 && weights.every(({ id }) => id > watermark);
    if (isNew && !this.#seen.has(model)) this.#ours.add(model);
    else this.#ours.delete(model);
    this.#seen.add(model);
    if (this.#isClosed) this.release(model);
    return model;
  }
}
