import { backendReady, type Backend, type Engine, type Env } from './engine.js';

/** One backend instance, on which we can run ops whichever backend the app has made active. */
export class PinnedBackend {
  static #depth = 0;
  readonly engine: Engine;
  /** TF.js looks kernels up by this name. */
  readonly name: string;
  readonly instance: Backend;
  readonly #flags?: Env['flags'];

  /** With `flags`, its ops see those in place of the app's. */
  constructor(engine: Engine, name: string, instance: Backend, flags?: Env['flags']) {
    this.engine = engine;
    this.name = name;
    this.instance = instance;
    this.#flags = flags;
  }

  /** Whether the running code is inside `run`, of any instance, and so not the app's own. */
  static get isAnyRunning(): boolean {
    return PinnedBackend.#depth > 0;
  }

  /** Waits for the app's backend to start. */
  static async whenReady(engine: Engine): Promise<PinnedBackend> {
    const instance = await backendReady(engine);
    return new PinnedBackend(engine, engine.backendName, instance);
  }

  /** Whether the running code is the app's, with this as its active backend. */
  get isTheApps(): boolean {
    return !PinnedBackend.#depth && this.engine.backendInstance === this.instance;
  }

  /** The app's active backend, if the app has changed it from this one and it has started. */
  successor(): PinnedBackend | undefined {
    const { backendName, backendInstance } = this.engine;
    // Inside `run`, the engine shows a backend that the app did not choose.
    if (PinnedBackend.#depth || !backendInstance || backendInstance === this.instance) return;
    return new PinnedBackend(this.engine, backendName, backendInstance);
  }

  /** Runs synchronous work. An op finds its kernel and its backend through these engine fields. */
  run<T>(work: () => T): T {
    const { engine } = this;
    const { backendName, backendInstance, pendingBackendInit, ENV: env } = engine;
    const appFlags = env.flags;
    engine.backendName = this.name;
    engine.backendInstance = this.instance;
    if (pendingBackendInit) engine.pendingBackendInit = null;
    if (this.#flags) env.flags = this.#flags;
    PinnedBackend.#depth++;
    try {
      return work();
    } finally {
      PinnedBackend.#depth--;
      if (this.#flags) env.flags = appFlags;
      if (pendingBackendInit) engine.pendingBackendInit = pendingBackendInit;
      Object.assign(engine, { backendName, backendInstance });
    }
  }
}
