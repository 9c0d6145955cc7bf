import type { Flags } from '../../warmup/manifest.js';
import { WarmupError } from '../../warmup/error.js';
import { currentEpoch, type Epoch } from '../../warmup/owner/epoch.js';
import type { RunOptions } from '../../warmup/run/inputs.js';
import { holdSamples } from '../../warmup/run/samples.js';
import { Lifetime } from '../../warmup/session/lifetime.js';
import { findEngine, makesTensors, type TfNamespace } from '../../warmup/tfjs/engine.js';
import { PinnedBackend } from '../../warmup/tfjs/pinned-backend.js';
import { startBackend } from '../../warmup/tfjs/registry.js';
import { Sandbox } from '../../warmup/tfjs/sandbox.js';
import { Loader, type Load, type Race } from './loader.js';
import { Trial } from './trial.js';

export interface BenchOptions extends RunOptions {
  tf?: TfNamespace;
  signal?: AbortSignal;
}

/** Runs trials of one model, each on a cold copy of a backend, for one call of `measure` or `tune`. */
export class Bench {
  /** The app's active backend. */
  readonly backend: PinnedBackend;
  readonly #epoch: Epoch;
  readonly #loader: Loader;
  readonly #options: RunOptions;
  readonly #race: Race;

  private constructor(
    backend: PinnedBackend,
    epoch: Epoch,
    loader: Loader,
    options: RunOptions,
    race: Race,
  ) {
    this.backend = backend;
    this.#epoch = epoch;
    this.#loader = loader;
    this.#options = options;
    this.#race = race;
  }

  /**
   * Sets up a bench, runs `work` with it, and cleans up. `timeLeft` returns how long the next wait
   * may take.
   */
  static async with<T>(
    load: Load,
    given: BenchOptions,
    timeLeft: () => number | undefined,
    work: (bench: Bench) => Promise<T>,
  ): Promise<T> {
    const engine = findEngine(given.tf);
    if (!makesTensors(engine)) throw new WarmupError('NO_BACKEND', 'It needs TF.js 1.3 or later.');
    const epoch = currentEpoch(given.tf);
    const [options, releaseSamples] = holdSamples(engine, given);
    const race: Race = (promise) => {
      const lifetime = new Lifetime(
        { signal: given.signal, timeoutMs: timeLeft() },
        epoch.stop.signal,
      );
      return lifetime.race(promise).finally(() => lifetime.end());
    };
    const loader = new Loader(engine, load, race);
    try {
      await race(epoch.restoring);
      const backend = await race(PinnedBackend.whenReady(engine));
      return await epoch.track(work(new Bench(backend, epoch, loader, options, race)));
    } finally {
      loader.close();
      releaseSamples();
    }
  }

  /**
   * Runs `work` on a model in a new sandbox of the backend called `name`. An epoch's trials run one
   * at a time, so that they do not disturb each other's timings.
   */
  async trial<T>(name: string, flags: Flags, work: (trial: Trial) => Promise<T>): Promise<T> {
    const { engine, instance: home } = this.backend;
    const original =
      name === this.backend.name ? this.backend : await this.#race(startBackend(engine, name));
    const model = await this.#loader.next();

    const run = async (turn: Promise<unknown>): Promise<T> => {
      await this.#race(turn);
      const sandbox = new Sandbox(original, flags, home);
      try {
        return await work(await Trial.of(sandbox, model, this.#options, this.#race));
      } finally {
        this.#loader.release(model);
        sandbox.close();
      }
    };
    const epoch = this.#epoch;
    const result = run(epoch.lastTrial);
    epoch.lastTrial = Promise.allSettled([epoch.lastTrial, result]).then(() => {});
    return result;
  }
}
