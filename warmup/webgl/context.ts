import { undoAll, type Undo } from '../util/hook.js';
import type { Extensions } from './extensions.js';
import { guardCalls, type Effect } from './guard.js';
import type { GlResources } from './resources.js';
import { StateSnapshot } from './state.js';

/** Lets our deferred work share a GL context with the app, which may make its own GL calls between our tasks. */
export class SharedContext {
  readonly gl: WebGL2RenderingContext;
  readonly #extensions: Extensions;
  readonly #onAppData: (method: string) => void;
  readonly #deleted = new WeakSet<object>();
  #guards: Undo[] = [];
  #holders = 0;
  #unguardedDepth = 0;
  #isBorrowed = false;
  /** The app's saved GL state. It is kept only while the guards are installed and the app has changed no state. */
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

  /**
   * Installs the guards, which are hooks on the app's GL calls. They stay until every caller has run the
   * returned undo.
   */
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

  /** Removes the guards, even if some callers of `guard` have not released them. */
  close(): void {
    undoAll(this.#guards);
  }

  /** Runs GL calls of ours or of TF.js's, which the guards must not mistake for the app's. */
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
    // Binding a deleted object is a GL error, so `borrow` must know not to restore such a binding.
    if (method.startsWith('delete') && object) this.#deleted.add(object);
  }
}
