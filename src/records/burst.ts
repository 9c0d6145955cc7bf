import { updateRecords } from '../../cache/store.js';
import { Journal } from '../../warmup/session/journal.js';
import { now } from '../../warmup/util/scheduler.js';
import { addingJournal, type Destination } from './save.js';

/** A burst of misses ends after this long without one, or at the latest after `LONGEST_MS`. */
const QUIET_MS = 200;
const LONGEST_MS = 2000;
/** After either of these, the page may never run a timer again. */
const LEAVING = ['pagehide', 'visibilitychange'];

const journals = new Map<Destination, Journal>();
const writes = new Set<Promise<unknown>>();
/** There is no report left to warn in, and no point in trying these again. */
const failed = new WeakSet<Destination>();
let timer: ReturnType<typeof setTimeout> | undefined;
let deadline = 0;

/** Stores the misses of all keys in one transaction. */
function endBurst(): void {
  if (!journals.size) return;
  const burst = [...journals];
  journals.clear();
  clearTimeout(timer);
  for (const type of LEAVING) globalThis.removeEventListener?.(type, endBurst);
  const writing: Promise<unknown> = updateRecords(
    burst.map(([to, journal]) => [
      to.key,
      addingJournal(to, journal, 'app', (text) => to.device.wasRefused(text)),
    ]),
  )
    .catch(() => burst.forEach(([to]) => failed.add(to)))
    .then(() => writes.delete(writing));
  writes.add(writing);
}

/** The journal to write a miss in, which is stored when the burst ends. */
export function burstJournal(destination: Destination): Journal | undefined {
  if (failed.has(destination)) return;
  if (!journals.size) {
    deadline = now() + LONGEST_MS;
    for (const type of LEAVING) globalThis.addEventListener?.(type, endBurst);
  }
  clearTimeout(timer);
  timer = setTimeout(endBurst, Math.min(QUIET_MS, deadline - now()));
  const journal = journals.get(destination) ?? new Journal();
  journals.set(destination, journal);
  return journal;
}

/** Resolves once the misses so far are stored: all of them, or at least those of `key`. */
export async function learned(key?: string): Promise<void> {
  // A miss reaches its watchers in a microtask.
  await Promise.resolve();
  if (key === undefined || [...journals.keys()].some((to) => to.key === key)) endBurst();
  await Promise.all(writes);
}
