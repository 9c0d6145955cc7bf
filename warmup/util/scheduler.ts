// Shares the main thread with the page: yields, paces polls of the GPU, and times freezes.

/**
 * How long we hold the main thread before yielding: half a frame at 60 Hz, which leaves the page
 * the other half.
 */
export const SLICE_MS = 8;
/**
 * The longest wait for idle time. On a page that is never idle, a slice still runs every two or
 * three frames.
 */
const IDLE_WAIT_MS = 40;
/**
 * How long a wait in a hidden tab may poll by messages, which keeps a core busy. Most reads and
 * cached programs take less.
 */
const SPIN_MS = 50;
/**
 * The gap between polls grows by this share of the time waited so far. Polls cost the page and the
 * driver time, and a small share makes a result only a few percent late.
 */
const GAP_SHARE = 0.06;
/**
 * The longest gap between polls. It equals the delay to which browsers clamp nested timers, so a
 * plain timer serves.
 */
const LONGEST_GAP_MS = 4;
/**
 * For this long, a wait polls by messages alone. A quick GPU finishes a frame in that time, which
 * is too short for a timer.
 */
const SPRINT_MS = 2;
/**
 * A task that runs within this time is taken to have waited behind none of the page's work. The
 * time allows for a poll's own gap of about a millisecond.
 */
const PROMPT_MS = 3;

export const now = (): number => performance.now();

const isHidden = (): boolean => globalThis.document?.hidden;

/**
 * How long we wait for a message before a timer takes its place, since Safari closes ports when its
 * network process ends. A message on a free thread arrives far sooner.
 */
const MESSAGE_PATIENCE_MS = 25;

/**
 * Channels that can be used again. Making one for each poll of the GPU would cost a tenth of a
 * return visit's script time.
 */
const spareChannels: MessageChannel[] = [];

/** Resolves in a task of its own. Unlike a timer, a message is never clamped or throttled. */
export function nextTask(): Promise<void> {
  // Node runs a burst of messages without visiting its timers, and an open port keeps it alive.
  if (globalThis.process?.versions?.node || !globalThis.MessageChannel) return sleep(0);
  return new Promise((resolve) => {
    const channel = spareChannels.pop() ?? new MessageChannel();
    // The timer also holds the ports, which Safari 16 would collect while their message is pending.
    const timer = setTimeout(resolve.bind(channel), MESSAGE_PATIENCE_MS);
    // Only a channel that has delivered is used again.
    channel.port1.onmessage = () => {
      clearTimeout(timer);
      spareChannels.push(channel);
      resolve();
    };
    channel.port2.postMessage(0);
  });
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

type WaitAsync = (cell: Int32Array, index: number, value: number, ms: number) => { value: unknown };

let sharedCell: Int32Array | undefined;

/**
 * Sleeps with `Atomics.waitAsync`, which Chromium does not throttle in a hidden tab. Falls back on
 * a timer where that is missing.
 */
function nap(ms: number): Promise<unknown> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    try {
      // Shared WebAssembly memory needs no cross-origin isolation, unlike the `SharedArrayBuffer`
      // constructor.
      sharedCell ??= new Int32Array(
        new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true }).buffer,
      );
      const { waitAsync } = Atomics as Atomics & { waitAsync: WaitAsync };
      const { value } = waitAsync(sharedCell, 0, 0, ms);
      void Promise.resolve(value).then(() => resolve(clearTimeout(timer)));
    } catch {
      // Shared memory or `waitAsync` is missing, so the timer ends the wait.
    }
  });
}

/**
 * Whether the last `nap` ended on time. Firefox throttles a nap as it does a timer, and only trying
 * one shows that.
 */
let wasNapShort = false;

/** Waits for the gap between two polls of the GPU, in a wait that has lasted `waitedMs` so far. */
// A wait that `maySprint` polls by messages alone at first, which suits a GPU that may be done at once.
export async function pause(waitedMs = 0, maySprint = false): Promise<void> {
  const gapMs = 1 + waitedMs * GAP_SHARE;
  if (gapMs > LONGEST_GAP_MS && !isHidden()) return sleep(LONGEST_GAP_MS);
  // The message resets the nesting level, past which a browser stretches timers to 4 ms.
  const calledAt = now();
  await nextTask();
  // On a busy page, the wait for the message was a long enough gap.
  if (now() - calledAt > PROMPT_MS) return;
  if (!isHidden()) return maySprint && waitedMs < SPRINT_MS ? undefined : sleep(gapMs);
  // A hidden tab gets one timer a second, and a long loop of messages would keep a core busy.
  const isYoung = waitedMs < SPIN_MS;
  if (isYoung && !wasNapShort) return;
  const start = now();
  await nap(isYoung ? 1 : LONGEST_GAP_MS);
  wasNapShort = now() - start < SPIN_MS;
}

/**
 * How long a page that was found idle counts as idle: a few slices, or about two frames. An idle
 * callback's own deadline is of no use, since it ends at the next timer and our timers tick all the
 * time. Input and frames still come between two slices.
 */
const IDLE_SPELL_MS = 4 * SLICE_MS;

/**
 * Yields the main thread between slices of work, and remembers whether the page was idle just now.
 */
export class Yielder {
  #idleUntil = 0;

  /** Ends a slice: until the next task if `eager`, or else until the page is idle. */
  async giveWay(eager: boolean): Promise<void> {
    if (eager || isHidden() || !globalThis.requestIdleCallback || now() < this.#idleUntil) {
      return nextTask();
    }
    if (await untilIdle()) this.#idleUntil = now() + IDLE_SPELL_MS;
  }
}

/**
 * Resolves to true once the page is idle, or to false after `IDLE_WAIT_MS`. Firefox runs no idle
 * callback while a timer is due within 3 ms, as our polls of the GPU always are, so a poll that
 * returns promptly also counts as idleness.
 */
function untilIdle(): Promise<boolean> {
  let isOver = false;
  return new Promise<boolean>((resolve) => {
    const poll = async (): Promise<void> => {
      const start = now();
      await pause();
      if (now() - start <= PROMPT_MS) resolve(true);
      else if (!isOver) void poll();
    };
    void poll();
    requestIdleCallback(({ didTimeout }) => resolve(!didTimeout), { timeout: IDLE_WAIT_MS });
    setTimeout(resolve, IDLE_WAIT_MS, false);
  }).finally(() => (isOver = true));
}

/**
 * How often the freeze timer ticks: the shortest interval that browsers allow a repeating timer.
 */
const BEAT_MS = 4;

/**
 * Starts to time the main thread's freezes. The returned function stops the timing, and gives the
 * longest freeze in milliseconds. `onBeat` gets the longest so far at each tick.
 */
export function watchFreezes(onBeat?: (longest: number) => void): () => number {
  let last = now();
  let longest = 0;
  const beat = (): number => {
    // A hidden tab's slow timers are no freeze.
    if (!isHidden()) longest = Math.max(longest, now() - last);
    last = now();
    return longest;
  };
  const timer = setInterval(() => {
    beat();
    onBeat?.(longest);
  }, BEAT_MS);
  // A page in the browser's back/forward cache runs no timer at all, and is visible again by the next one.
  const skipAbsence = (): void => {
    last = now();
    onBeat?.(longest);
  };
  const events = ['visibilitychange', 'pageshow'];
  for (const name of events) globalThis.addEventListener?.(name, skipAbsence, true);
  return () => {
    clearInterval(timer);
    for (const name of events) globalThis.removeEventListener?.(name, skipAbsence, true);
    return beat();
  };
}
