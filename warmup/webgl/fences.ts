import { clockNow, deadline, within } from '../util/clock.js';
import { now, pause, sleep } from '../util/scheduler.js';

/** How long a warm-up or its queue waits for a fence before giving up on it. A bound chosen with room to spare. */
const PATIENCE_MS = 10_000;
/**
 * The same limit outside a warm-up. It is longer because the app's own GPU work may be slow, and after giving
 * up, the app's read blocks the page.
 */
const LONG_PATIENCE_MS = 60_000;
/** How long to sleep when no fence can be used: about one display frame. A query after it may still block. */
const BLIND_WAIT_MS = 20;

/** The fence signalled between these two times. They can be far apart if the page was too busy to poll. */
export interface Passing {
  /** When the driver was last seen to be at work. */
  busyAt: number;
  /** When we saw that the fence had signalled. */
  seenAt: number;
}

/** A way to wait for the GPU without a fence. */
export type Wait = () => Promise<unknown>;

export interface FenceOwner {
  /** Whether the app lets us use fences. */
  areAllowed(): boolean;
  /** Whether a warm-up is going on, or has left work behind. */
  isActive(): boolean;
  isClosed(): boolean;
  /** Runs GL calls that are ours, and not the app's. */
  unguarded<T>(calls: () => T): T;
  /** Called when a fence has not signalled by its deadline. */
  stuck(): void;
  /** Called after each wait, with the exception if a GL call threw. The context may have been lost meanwhile. */
  waited(failure?: unknown): void;
}

export const FENCE_STUCK = 'A WebGL fence never signalled, so the page may stutter.';

/** Waits for the GPU, and gets by without fences where they are forbidden or never signal. */
export class Fences {
  readonly #gl: WebGL2RenderingContext;
  readonly #owner: FenceOwner;
  /** How many times GL has been given work. */
  #issuedCount = 0;
  /** The value of `#issuedCount` when the latest completed wait began. */
  #passedCount = -1;
  /** A fence that missed its deadline. If it signals later, the GPU was only slow, and fences are used again. */
  #abandoned?: WebGLSync;

  constructor(gl: WebGL2RenderingContext, owner: FenceOwner) {
    this.#gl = gl;
    this.#owner = owner;
  }

  /** Whether GL has run all that we gave it, so that a query cannot block. */
  get havePassed(): boolean {
    return this.#passedCount === this.#issuedCount;
  }

  /** Notes that GL has been given work. */
  issued(): void {
    this.#issuedCount++;
  }

  /** Waits, without blocking, until GL has run all that we gave it. `unfenced` is for where fences are forbidden. */
  async wait(unfenced: Wait = () => sleep(BLIND_WAIT_MS)): Promise<Passing> {
    const owner = this.#owner;
    const passing = { busyAt: clockNow(), seenAt: clockNow() };
    if (this.havePassed || owner.isClosed()) return passing;
    const covered = this.#issuedCount;
    let failure: unknown;
    try {
      await owner.unguarded(() =>
        owner.areAllowed() ? this.#fence(passing) : this.#blind(passing, unfenced),
      );
    } catch (cause) {
      failure = cause;
    }
    passing.seenAt = clockNow();
    this.#passedCount = Math.max(this.#passedCount, covered);
    owner.waited(failure);
    return passing;
  }

  /** Without a fence, the driver counts as having been at work for the whole wait. */
  async #blind(passing: Passing, wait: Wait): Promise<void> {
    await within(PATIENCE_MS, wait());
    passing.busyAt = clockNow();
  }

  #hasPassed(sync: WebGLSync): boolean {
    const gl = this.#gl;
    const status = gl.clientWaitSync(sync, 0, 0);
    const hasPassed = status === gl.ALREADY_SIGNALED || status === gl.CONDITION_SATISFIED;
    if (hasPassed) gl.deleteSync(sync);
    return hasPassed;
  }

  async #fence(passing: Passing): Promise<void> {
    const [gl, owner] = [this.#gl, this.#owner];
    if (this.#abandoned && !this.#hasPassed(this.#abandoned)) return sleep(BLIND_WAIT_MS);
    this.#abandoned = undefined;

    const [isLate, isVeryLate] = [deadline(PATIENCE_MS), deadline(LONG_PATIENCE_MS)];
    const start = now();
    const sync = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0)!;
    gl.flush();
    // In Safari a call on a fence blocks until the earlier commands have run, so time spent in such calls counts
    // as time that the driver was busy.
    passing.busyAt = clockNow();
    for (let hasPassed = false; !hasPassed;) {
      // WebGL changes a fence's status only between tasks.
      await pause(now() - start, true);
      if (gl.isContextLost() || owner.isClosed()) return gl.deleteSync(sync);
      const askedAt = clockNow();
      hasPassed = this.#hasPassed(sync);
      passing.busyAt = hasPassed ? passing.busyAt + clockNow() - askedAt : clockNow();
      if (!hasPassed && (owner.isActive() ? isLate() : isVeryLate())) {
        this.#abandoned = sync;
        return owner.stuck();
      }
    }
  }
}
