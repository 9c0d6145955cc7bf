export type Phase = 'load' | 'replay' | 'compile' | 'done';

export interface Progress {
  phase: Phase;
  /** Nodes or layers of a model; programs of a function or a manifest. `total` may grow. */
  done: number;
  total: number;
  /** Of the whole call. It never falls, and is 1 only at the end. */
  fraction: number;
}

/** `share` is the fraction of the whole call at which the phase ends. */
export type ReportProgress = (phase: Phase, done: number, total: number, share?: number) => void;

/** Gives a function that reports progress, less what would repeat or go backwards. */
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
