// Wraps methods of other code's objects, in a way that can be undone.

import { rootZone } from './zone.js';

type Method = (...args: unknown[]) => unknown;
type Wrapper<M> = M extends (...args: infer A) => infer R
  ? (original: (...args: A) => R, ...args: A) => R
  : never;

export type Undo = () => void;

/**
 * The key under which a hooked method keeps its `Chain`, so that later hooks join the same chain.
 */
const CHAIN = Symbol();

/**
 * All our wrappers around one method of one object. The highest rank is outermost, and among equal
 * ranks, the latest wrapper is.
 */
class Chain {
  readonly #wrappers = new Map<Wrapper<Method>, number>();
  /**
   * The root zone of zone.js, if present. Wrappers run there, so that their timers do not trigger
   * Angular's change detection.
   */
  readonly #zone = rootZone();
  readonly #entry: Method = Object.assign(
    (...args: unknown[]) =>
      this.#zone ? this.#zone.run(() => this.#outermost(...args)) : this.#outermost(...args),
    { [CHAIN]: this },
  );
  readonly #target: Record<PropertyKey, Method>;
  readonly #name: PropertyKey;
  /** The object's own method, if it had one. An inherited one is looked up at each call. */
  readonly #covered?: Method;
  #outermost!: Method;

  private constructor(target: Record<PropertyKey, Method>, name: PropertyKey) {
    this.#target = target;
    this.#name = name;
    this.#covered = Object.hasOwn(target, name) ? target[name] : undefined;
    target[name] = this.#entry;
  }

  static of(target: Record<PropertyKey, Method>, name: PropertyKey): Chain {
    const chain = (target[name] as { [CHAIN]?: Chain } | undefined)?.[CHAIN];
    return chain && chain.#target === target ? chain : new Chain(target, name);
  }

  add(wrapper: Wrapper<Method>, rank: number): void {
    this.#wrappers.set(wrapper, rank);
    this.#compose();
  }

  remove(wrapper: Wrapper<Method>): void {
    if (!this.#wrappers.delete(wrapper)) return;
    this.#compose();
    if (this.#wrappers.size || this.#target[this.#name] !== this.#entry) return;
    if (this.#covered) this.#target[this.#name] = this.#covered;
    else delete this.#target[this.#name];
  }

  #compose(): void {
    const target = this.#target;
    const original: Method = (...args) =>
      (this.#covered ?? Object.getPrototypeOf(target)[this.#name]).apply(target, args);
    this.#outermost = [...this.#wrappers]
      .sort((a, b) => a[1] - b[1])
      .reduce<Method>(
        (inner, [wrapper]) =>
          (...args) =>
            wrapper(inner, ...args),
        original,
      );
  }
}

/**
 * Wraps a method on one object, never on its prototype, and returns a function that removes the
 * hook. Hooks may be removed in any order, and a removed wrapper is not kept alive. A reference to
 * the hooked method that other code has saved keeps working.
 */
export function hook<T extends object, K extends keyof T>(
  target: T,
  name: K,
  wrapper: Wrapper<T[K]>,
  rank = 0,
): Undo {
  const chain = Chain.of(target as Record<PropertyKey, Method>, name);
  chain.add(wrapper as Wrapper<Method>, rank);
  return () => chain.remove(wrapper as Wrapper<Method>);
}

/** Runs and forgets a list of undo steps, last first. */
export function undoAll(steps: Undo[]): void {
  for (const undo of steps.splice(0).reverse()) undo();
}

/** Runs `work`, and then the undo steps, however it ends. */
export function undoingAfter<T>(steps: Undo[], work: () => T): T {
  try {
    return work();
  } finally {
    undoAll(steps);
  }
}
