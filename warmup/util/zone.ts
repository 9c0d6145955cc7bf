// Angular's zone.js runs change detection after every timer, message and promise that was started in the app's
// zone, and counts the app as unstable while one is pending. So our own work runs in the root zone.

interface Zone {
  run<T>(work: () => T): T;
}

const zones = (): { root?: Zone; current?: Zone } | undefined =>
  (globalThis as { Zone?: { root?: Zone; current?: Zone } }).Zone;

/** The root zone, or `undefined` on a page without zone.js. */
export const rootZone = (): Zone | undefined => zones()?.root;

/** Runs `work`, and all that it starts, outside the app's zone. Whoever awaits its promise returns to their own. */
export const outsideZone = <T>(work: () => T): T => (rootZone() ? rootZone()!.run(work) : work());

type Callback = (...args: never[]) => unknown;

/**
 * The wrapper of each callback in each zone. Reusing wrappers lets a callback that is given twice
 * be recognised as the same.
 */
const wrappers = new WeakMap<Zone, WeakMap<Callback, Callback>>();

/** Wraps one of the app's callbacks so that it runs in the zone that is current now. */
export function inCallersZone<F extends Callback>(callback: F): F {
  const zone = zones()?.current;
  if (!zone || zone === rootZone()) return callback;
  const known = wrappers.get(zone) ?? new WeakMap<Callback, Callback>();
  const wrapper = known.get(callback) ?? ((...args) => zone.run(() => callback(...args)));
  wrappers.set(zone, known.set(callback, wrapper));
  return wrapper as F;
}

/** Gives the options with each callback, such as `onProgress`, tied to the zone that is current now. */
function withCallersZone<O extends object>(options: O): O {
  const entries = Object.entries(options).map(([name, value]) => [
    name,
    typeof value === 'function' && name.startsWith('on') ? inCallersZone(value) : value,
  ]);
  return Object.fromEntries(entries);
}

/**
 * Runs a public function's work outside the app's zone, with its callbacks tied to the app's zone.
 * Options that are not an object are passed on as they are, for `work` to refuse.
 */
export function leavingZone<O extends object, T>(options: O, work: (options: O) => T): T {
  if (!rootZone()) return work(options);
  const tied = options && typeof options === 'object' ? withCallersZone(options) : options;
  return outsideZone(() => work(tied));
}
