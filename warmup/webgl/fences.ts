import { deadline, within } from '../util/clock.js';
import { now, pause, sleep } from '../util/scheduler.js';

/** How long a fence may hold a warm-up or its queue up. */
const PATIENCE_MS = 10_000;
/** Otherwise it waits for the app's own work, which may be long, and giving up freezes the page. */
const LONG_PATIENCE_MS = 60_000;
/** With no fence to ask, a pause gives the driver time; a query after it may block briefly. */
const BLIND_WAIT_MS = 20;
/** A call on a fence that takes this long has waited for the driver, or for a garbage collection. */
const BLOCKING_MS = 16;
/** So it takes two within this time to show that fences block. */
const BLOCKING_MEMORY_MS = 5000;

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
  /** When the driver was last seen to be at work. A page that is busy hears of a fence's passing much later. */
  busyAt = 0;
  readonly #gl: WebGL2RenderingContext;
  readonly #owner: FenceOwner;
  /** How many times GL has been given work, in all and before the last fence that has passed. */
  #issuedCount = 0;
  #passedCount = -1;
  /** A fence that was given up. Should it ever pass, the GPU was only slow. */
  #abandoned?: WebGLSync;
  /** For each of the last two fences that blocked, whether that is long ago. */
  #blockings: (() => boolean)[] = [];

  constructor(gl: WebGL2RenderingContext, owner: FenceOwner) {
    this.#gl = gl;
    this.#owner = owner;
  }

  /** Whether a call on a fence waits for earlier commands, as it does in Safari. */
  get doBlock(): boolean {
    return this.#blockings.length > 1 && !this.#blockings[0]();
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
  async wait(unfenced: Wait = () => sleep(BLIND_WAIT_MS)): Promise<void> {
    const owner = this.#owner;
    if (this.havePassed || owner.isClosed()) return;
    const covered = this.#issuedCount;
    // Without a fence, the driver counts as slow.
    this.busyAt = now() + BLIND_WAIT_MS;
    const failure = await owner
      .unguarded(async () => (owner.areAllowed() ? this.#fence() : within(PATIENCE_MS, unfenced())))
      .then(
        () => undefined,
        (cause) => cause,
      );
    this.#passedCount = Math.max(this.#passedCount, covered);
    owner.waited(failure);
  }

  #hasPassed(sync: WebGLSync): boolean {
    const gl = this.#gl;
    const status = gl.clientWaitSync(sync, 0, 0);
    const hasPassed = status === gl.ALREADY_SIGNALED || status === gl.CONDITION_SATISFIED;
    if (hasPassed) gl.deleteSync(sync);
    return hasPassed;
  }

  async #fence(): Promise<void> {
    const [gl, owner] = [this.#gl, this.#owner];
    if (this.#abandoned && !this.#hasPassed(this.#abandoned)) return sleep(BLIND_WAIT_MS);
    this.#abandoned = undefined;

    const [isLate, isVeryLate] = [deadline(PATIENCE_MS), deadline(LONG_PATIENCE_MS)];
    const start = now();
    const sync = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0)!;
    gl.flush();
    let longestCallMs = (this.busyAt = now()) - start;
    for (let hasPassed = false; !hasPassed;) {
      // WebGL changes a fence's status only between tasks.
      await pause(now() - start);
      if (gl.isContextLost() || owner.isClosed()) return gl.deleteSync(sync);
      const askedAt = now();
      hasPassed = this.#hasPassed(sync);
      longestCallMs = Math.max(longestCallMs, now() - askedAt);
      if (!hasPassed || now() - askedAt > BLOCKING_MS) this.busyAt = now();
      if (!hasPassed && (owner.isActive() ? isLate() : isVeryLate())) {
        this.#abandoned = sync;
        return owner.stuck();
      }
    }
    if (longestCallMs <= BLOCKING_MS) return;
    this.#blockings = [...this.#blockings.slice(-1), deadline(BLOCKING_MEMORY_MS)];
  }
}
