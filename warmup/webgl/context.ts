import { undoAll, type Undo } from '../util/hook.js';
import type { Extensions } from './extensions.js';
import { guardCalls, type Effect } from './guard.js';
import type { GlResources } from './resources.js';
import { StateSnapshot } from './state.js';

/** A GL context that the app may be using too, between our tasks. */
export class SharedContext {
  readonly gl: WebGL2RenderingContext;
  readonly #extensions: Extensions;
  readonly #onAppData: (method: string) => void;
  readonly #deleted = new WeakSet<object>();
  #guards: Undo[] = [];
  #holders = 0;
  #unguardedDepth = 0;
  #isBorrowed = false;
  /** Valid while the guards are on and have seen the app change nothing. */
  #appState?: StateSnapshot;

  /** `onAppData` is called before each call of the app's that needs our deferred work done. */
  constructor({ gl, extensions }: GlResources, onAppData: (method: string) => void) {
    this.gl = gl;
    this.#extensions = extensions;
    this.#onAppData = onAppData;
  }

  /** Whether `borrow` can start without asking GL anything. */
  get knowsAppState(): boolean {
    return !!this.#appState;
  }

  /** Watches the app's calls until every holder has called its result. */
  guard(): Undo {
    if (!this.#holders++) {
      this.#guards = [this.gl, ...Object.values(this.#extensions)].flatMap((target) =>
        target ? guardCalls(target, (...call) => this.#before(...call)) : [],
      );
    }
    const release = (): void => {
      if (--this.#holders) return;
      undoAll(this.#guards);
      this.#appState = undefined;
    };
    const steps = [release];
    return () => undoAll(steps);
  }

  /** Takes the guards off, whoever holds them. */
  close(): void {
    undoAll(this.#guards);
  }

  /** Runs GL calls that are ours or TF.js's, and not the app's. */
  unguarded<T>(calls: () => T): T {
    this.#unguardedDepth++;
    try {
      return calls();
    } finally {
      this.#unguardedDepth--;
    }
  }

  /** Runs deferred work in the state that it needs, and leaves the app's state as it was. */
  borrow<T>(work: () => T): T {
    if (this.#isBorrowed) return work();
    return this.unguarded(() => {
      const appState = this.#appState ?? new StateSnapshot(this.gl, this.#extensions);
      if (this.#holders) this.#appState = appState;
      this.#isBorrowed = true;
      try {
        return appState.setAside(work, (value) => this.#deleted.has(value as object));
      } finally {
        this.#isBorrowed = false;
      }
    });
  }

  #before(effect: Effect, method: string, object: unknown): void {
    const isApp = !this.#unguardedDepth;
    if (isApp && effect === 'data') this.#onAppData(method);
    if (isApp && effect === 'state') this.#appState = undefined;
    // Binding an object that has been deleted is an error.
    if (method.startsWith('delete') && object) this.#deleted.add(object);
  }
}
