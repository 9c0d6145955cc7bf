import { outsideZone } from './zone.js';

type Then<T> = Promise<T>['then'];

/** A promise whose work starts when it is first used. `await`, `catch` and `finally` all call `then`. */
export function lazyPromise<T>(work: () => T | PromiseLike<T>): Promise<T> {
  let started: Promise<T> | undefined;
  // `await` would not call the `then` of a plain `Promise`, but does call a subclass's.
  class Lazy extends Promise<T> {
    static override readonly [Symbol.species] = Promise;
    override then: Then<T> = (...handlers) =>
      (started ??= Promise.resolve(outsideZone(work))).then(...handlers);
  }
  return new Lazy(() => {});
}
