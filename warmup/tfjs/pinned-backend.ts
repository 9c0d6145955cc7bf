import { backendReady, type Backend, type Engine, type Env } from './engine.js';

/** How many calls of `run` the running code is inside. */
let depth = 0;

/** One backend instance, on which we can run ops whichever backend the app has made active. */
export class PinnedBackend {
  readonly engine: Engine;
  /** TF.js looks kernels up by this name. */
  readonly name: string;
  readonly instance: Backend;
  readonly #flags?: Env['flags'];

  /** If `flags` is given, ops inside `run` see those flags in place of the app's. */
  constructor(engine: Engine, name: string, instance: Backend, flags?: Env['flags']) {
    this.engine = engine;
    this.name = name;
    this.instance = instance;
    this.#flags = flags;
  }

  /** Whether the running code is inside `run`, of any instance, and so not the app's own. */
  get isAnyRunning(): boolean {
    return depth > 0;
  }

  /** Waits for the app's backend to start. */
  static async whenReady(engine: Engine): Promise<PinnedBackend> {
    const instance = await backendReady(engine);
    return new PinnedBackend(engine, engine.backendName, instance);
  }

  /**
   * Returns the app's active backend if it has started. Unlike `engine.backend`, this never starts
   * a backend.
   */
  static active(engine: Engine): PinnedBackend | undefined {
    const { backendName, backendInstance } = engine;
    return backendInstance ? new PinnedBackend(engine, backendName, backendInstance) : undefined;
  }

  /** True if an op would run on this backend now, whether the app or the library calls it. */
  get isActive(): boolean {
    return this.engine.backendInstance === this.instance;
  }

  /** Whether the running code is the app's, with this as its active backend. */
  get isTheApps(): boolean {
    return !this.isAnyRunning && this.isActive;
  }

  /** The app's active backend, if the app has changed it from this one and it has started. */
  successor(): PinnedBackend | undefined {
    // Inside `run`, the engine shows a backend that the app did not choose.
    return this.isAnyRunning || this.isActive ? undefined : PinnedBackend.active(this.engine);
  }

  /**
   * Runs synchronous work on this backend. TF.js finds an op's kernel and backend through the
   * engine fields that are swapped here.
   */
  run<T>(work: () => T): T {
    const { engine } = this;
    const { backendName, backendInstance, pendingBackendInit, ENV: env } = engine;
    const appFlags = env.flags;
    engine.backendName = this.name;
    engine.backendInstance = this.instance;
    if (pendingBackendInit) engine.pendingBackendInit = null;
    if (this.#flags) env.flags = this.#flags;
    depth++;
    try {
      return work();
    } finally {
      depth--;
      if (this.#flags) env.flags = appFlags;
      if (pendingBackendInit) engine.pendingBackendInit = pendingBackendInit;
      Object.assign(engine, { backendName, backendInstance });
    }
  }
}
