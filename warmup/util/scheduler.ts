/** How long we hold the main thread before yielding. */
export const SLICE_MS = 8;
/** A page that is never idle, or never says so, still lets a slice through this often. */
const IDLE_WAIT_MS = 40;
/** How long a wait in a hidden tab may poll by messages. Most reads and cached programs take less. */
const SPIN_MS = 50;
/** Polls cost the page and the driver time, so their gaps grow with the wait, by this share of it. */
const GAP_SHARE = 0.06;
const LONGEST_GAP_MS = 4;
/** A quick GPU has finished a frame within this time, which is too short for a timer, so messages poll it. */
const SPRINT_MS = 2;
/** A task that comes within this time has waited behind no work of the page's. */
const PROMPT_MS = 3;

export const now = (): number => performance.now();

const isHidden = (): boolean => globalThis.document?.hidden;

/** A message that takes longer than this may be lost: Safari closes ports when its network process ends. */
const MESSAGE_PATIENCE_MS = 25;

/** Making a channel for each poll of the GPU would cost a tenth of a return visit's script time. */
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

/** A sleep that Chromium does not stretch in a hidden tab. Where there is none, it is a timer. */
function nap(ms: number): Promise<unknown> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    try {
      // Unlike a `SharedArrayBuffer`, this needs no cross-origin isolation.
      sharedCell ??= new Int32Array(
        new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true }).buffer,
      );
      const { waitAsync } = Atomics as Atomics & { waitAsync: WaitAsync };
      const { value } = waitAsync(sharedCell, 0, 0, ms);
      void Promise.resolve(value).then(() => resolve(clearTimeout(timer)));
    } catch {
      // The timer ends the wait.
    }
  });
}

/** Firefox stretches a nap as it does a timer, and only taking one shows that. */
let wasNapShort = false;

/** The gap between two polls of the GPU, in a wait that has lasted `waitedMs`. */
export async function pause(waitedMs = SPRINT_MS): Promise<void> {
  const gapMs = 1 + waitedMs * GAP_SHARE;
  if (gapMs > LONGEST_GAP_MS && !isHidden()) return sleep(LONGEST_GAP_MS);
  // The message resets the nesting level, past which a browser stretches timers to 4 ms.
  const calledAt = now();
  await nextTask();
  // On a busy page, that has been gap enough.
  if (now() - calledAt > PROMPT_MS) return;
  if (!isHidden()) return waitedMs < SPRINT_MS ? undefined : sleep(gapMs);
  // A hidden tab gets one timer a second, and a long loop of messages would keep a core busy.
  const isYoung = waitedMs < SPIN_MS;
  if (isYoung && !wasNapShort) return;
  const start = now();
  await nap(isYoung ? 1 : LONGEST_GAP_MS);
  wasNapShort = now() - start < SPIN_MS;
}

/**
 * How long a page that was found idle counts as idle. Its own deadline is of no use: that ends at
 * the next timer, and ours tick all the time. Input and frames still come between two slices.
 */
const IDLE_SPELL_MS = 4 * SLICE_MS;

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
 * Gives false if the page has stayed busy for as long as we wait. Firefox runs no idle callback
 * while a timer is due within 3 ms, as our polls of the GPU always are, so a prompt poll counts too.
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

/** The shortest interval that browsers allow a repeating timer. */
const BEAT_MS = 4;

/**
 * Starts timing the main thread. The result stops it and gives the longest freeze in ms, which `onBeat`
 * also gets now and then.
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
