import { clockNow, deadline, within } from '../util/clock.js';
import { now, pause, sleep } from '../util/scheduler.js';

/** How long a fence may hold a warm-up or its queue up. */
const PATIENCE_MS = 10_000;
/** Otherwise it waits for the app's own work, which may be long, and giving up freezes the page. */
const LONG_PATIENCE_MS = 60_000;
/** With no fence to ask, a pause gives the driver time; a query after it may block briefly. */
const BLIND_WAIT_MS = 20;

/** When a fence passed lies between these two times. A page that is busy hears of it much later. */
export interface Passing {
  /** When the driver was last seen to be at work. */
  busyAt: number;
  seenAt: number;
}

/** Another way to wait for the GPU. */
export type Wait = () => Promise<unknown>;

export interface FenceOwner {
  /** Whether the app lets us use fences. */
  areAllowed(): boolean;
  /** Whether a warm-up is going on, or has left work behind. */
  isActive(): boolean;
  isClosed(): boolean;
  /** Runs GL calls that are ours, and not the app's. */
  unguarded<T>(calls: () => T): T;
  stuck(): void;
  /** A wait has ended, with what a GL call threw if one did. The context may have been lost meanwhile. */
  waited(failure?: unknown): void;
}

export const FENCE_STUCK = 'A WebGL fence never signalled, so the page may stutter.';

/** Waits for the GPU, and gets by without fences where they are forbidden or never signal. */
export class Fences {
  readonly #gl: WebGL2RenderingContext;
  readonly #owner: FenceOwner;
  /** How many times GL has been given work, in all and before the last fence that has passed. */
  #issuedCount = 0;
  #passedCount = -1;
  /** A fence that was given up. Should it ever pass, the GPU was only slow. */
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
    // In Safari a call on a fence blocks until the earlier commands have run, so its own time counts.
    passing.busyAt = clockNow();
    for (let hasPassed = false; !hasPassed;) {
      // WebGL changes a fence's status only between tasks.
      await pause(now() - start);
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
