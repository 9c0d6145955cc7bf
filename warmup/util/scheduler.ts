/** How long we hold the main thread before yielding. */
export const SLICE_MS = 8;
/** A page that is never idle, or never says so, still lets a slice through this often. */
const IDLE_WAIT_MS = 40;

export const now = (): number => performance.now();

const isHidden = (): boolean => globalThis.document?.hidden;

/** Resolves in a task of its own. Unlike a timer, a message is never clamped or throttled. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    // Node runs a burst of messages without visiting its timers.
    if (globalThis.process?.versions?.node || !globalThis.MessageChannel) {
      return void setTimeout(resolve);
    }
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(0);
  });
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** The gap between two polls of the GPU. */
export async function pause(): Promise<void> {
  // The message resets the nesting level, past which a browser stretches timers to 4 ms.
  await nextTask();
  // A hidden tab gets one timer a second.
  if (!isHidden()) await sleep(1);
}

let idlePeriod: IdleDeadline | undefined;

/** Ends a slice: until the next task if `eager`, or else until the page is idle. */
export function giveWay(eager: boolean): Promise<void> {
  if (eager || isHidden() || !globalThis.requestIdleCallback) return nextTask();
  // A new idle callback would wait out the rest of this idle period, which can be 50 ms.
  if (idlePeriod && idlePeriod.timeRemaining() > SLICE_MS / 2) return nextTask();
  return new Promise((resolve) => {
    const onIdle = (deadline: IdleDeadline): void => {
      idlePeriod = deadline;
      resolve();
    };
    requestIdleCallback(onIdle, { timeout: IDLE_WAIT_MS });
    setTimeout(resolve, IDLE_WAIT_MS);
  });
}

/** Starts timing the main thread. The result stops it and gives the longest freeze in ms. */
export function watchFreezes(): () => number {
  let last = now();
  let longest = 0;
  const beat = (): number => {
    // A hidden tab's slow timers are no freeze.
    if (!isHidden()) longest = Math.max(longest, now() - last);
    last = now();
    return longest;
  };
  const timer = setInterval(beat, 4);
  return () => {
    clearInterval(timer);
    return beat();
  };
}
