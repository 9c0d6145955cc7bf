// Turns a call's steps into the events that the app's `onProgress` gets.

export type Phase = 'load' | 'replay' | 'compile' | 'done';

export interface Progress {
  phase: Phase;
  /**
   * How many steps of the phase are done: nodes or layers for a model, and programs for a function
   * or a manifest.
   */
  done: number;
  /** How many steps the phase has. The number may grow as more work is found. */
  total: number;
  /** The fraction of the whole call that is done. It never falls, and is 1 only at the end. */
  fraction: number;
}

/**
 * Reports a step. `share` is the fraction of the whole call at which the phase ends. The default is
 * just under 1, so that only `done` reaches 1.
 */
export type ReportProgress = (phase: Phase, done: number, total: number, share?: number) => void;

/**
 * Gives a function that reports progress. It drops repeated events, and never lets `fraction` fall.
 */
export function progressReporter(listener: (progress: Progress) => void): ReportProgress {
  let last: Progress | undefined;
  return (phase, done, total, share = 0.99) => {
    if (last?.phase === phase && last.done === done) return;
    total = Math.max(done, total);
    const fraction =
      phase === 'done' ? 1 : Math.max(last?.fraction ?? 0, total && (share * done) / total);
    last = { phase, done, total, fraction };
    listener({ ...last });
  };
}
