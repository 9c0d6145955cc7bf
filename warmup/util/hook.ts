type Method = (...args: unknown[]) => unknown;
type Wrapper<M> = M extends (...args: infer A) => infer R
  ? (original: (...args: A) => R, ...args: A) => R
  : never;

export type Undo = () => void;

/** For each hook that was taken off, the own method that it covered. */
const removed = new WeakMap<Method, Method | undefined>();

/**
 * Wraps a method on one object, never on its prototype. Hooks may come off in any order, and one
 * that somebody captured meanwhile keeps working as a pass-through.
 */
export function hook<T extends object, K extends keyof T>(
  target: T,
  name: K,
  wrapper: Wrapper<T[K]>,
): Undo {
  const methods = target as Record<K, Method>;
  const covered = Object.hasOwn(target, name) ? methods[name] : undefined;
  const original: Method = (...args) =>
    (covered ?? (Object.getPrototypeOf(target) as typeof methods)[name]).apply(target, args);
  let active = true;
  const hooked: Method = (...args) => (active ? wrapper(original, ...args) : original(...args));
  methods[name] = hooked;

  return () => {
    active = false;
    removed.set(hooked, covered);
    if (methods[name] !== hooked) return;
    let below = covered;
    while (below && removed.has(below)) below = removed.get(below);
    if (below) methods[name] = below;
    else delete methods[name];
  };
}

/** Runs and forgets a list of undo steps, last first. */
export function undoAll(steps: Undo[]): void {
  for (const undo of steps.splice(0).reverse()) undo();
}

export function hasMethods(target: unknown, ...names: string[]): boolean {
  return names.every(
    (name) => typeof (target as Record<string, unknown> | undefined)?.[name] === 'function',
  );
}
