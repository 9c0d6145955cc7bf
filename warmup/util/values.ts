// Small helpers for values of any type, and for promises.

/** Whether a value of unknown origin has all these methods. */
export function hasMethods(target: unknown, ...names: string[]): boolean {
  return names.every(
    (name) => typeof (target as Record<string, unknown> | undefined)?.[name] === 'function',
  );
}

/** Whether two lists hold the same items. NaN is the same as NaN, and the two zeros differ. */
export function areSameItems(a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (!Object.is(a[index], b[index])) return false;
  return true;
}

/**
 * Formats a value for an error message. It is cut to 60 characters, which identify it and keep the
 * message short.
 */
export function describe(value: unknown): string {
  if (typeof value === 'function') return 'a function';
  try {
    const isJson = typeof value === 'object' || typeof value === 'string';
    return (isJson ? JSON.stringify(value) : String(value)).slice(0, 60);
  } catch {
    return 'an object';
  }
}

/** Says that a promise will be awaited later, if at all, so that its failure is not "unhandled". */
export function awaitedLater<T extends Promise<unknown>>(promise: T): T {
  promise.catch(() => {});
  return promise;
}
