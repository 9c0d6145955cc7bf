// Deadlines and delays, on a clock that tests can replace.

/** The time source of every deadline. */
export interface Clock {
  performance: { now(): number };
  setInterval(tick: () => void, ms: number): unknown;
  clearInterval(timer: unknown): void;
}

/** A test puts a clock of its own here, so that no deadline passes because the machine is slow. */
const TEST_CLOCK = Symbol.for('tfjs-warmup.clock');

const currentClock = (): Clock =>
  (globalThis as { [TEST_CLOCK]?: Clock })[TEST_CLOCK] ?? (globalThis as Clock);

export const clockNow = (): number => currentClock().performance.now();

/**
 * `within` counts its time in this many timer ticks. A long freeze uses up only one tick, so work
 * that could not answer during the freeze usually gets another chance.
 */
const TICKS = 3;

/** Gives what `work` gives, or if that takes longer than `ms`, what `otherwise` gives or throws. */
export function within<T, U = undefined>(
  ms: number,
  work: T | PromiseLike<T>,
  otherwise?: () => U | PromiseLike<U>,
): Promise<T | U> {
  const clock = currentClock();
  let timer: unknown;
  let left = TICKS;
  const late = new Promise<void>((resolve) => {
    timer = clock.setInterval(() => --left || resolve(), ms / TICKS);
  });
  return Promise.race([work, late.then(otherwise)]).finally(() => clock.clearInterval(timer));
}

export const delay = (ms: number): Promise<void> => within(ms, new Promise<never>(() => {}));

/** Gives a function that tells a polling loop whether `ms` have passed. */
export function deadline(ms: number): () => boolean {
  const { performance } = currentClock();
  const end = performance.now() + ms;
  return () => performance.now() >= end;
}
