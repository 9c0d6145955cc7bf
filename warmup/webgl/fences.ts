import { deadline, within } from '../../cache/clock.js';
import { now, pause, sleep } from '../util/scheduler.js';
import type { SharedContext } from './context.js';
import { fence, hasPassed } from './fence.js';

/** How long a fence may hold a warm-up or its queue up. */
const PATIENCE_MS = 10_000;
/** Otherwise it waits for the app's own work, which may be long, and giving up freezes the page. */
const LONG_PATIENCE_MS = 60_000;
/** With no fence to ask, a pause gives the driver time; a query after it may block briefly. */
const BLIND_WAIT_MS = 20;
/** A call on a fence that takes this long has waited for the driver. */
const BLOCKING_MS = 16;

/** Another way to wait for the GPU. */
export type Wait = () => Promise<unknown>;

export interface FenceOwner {
  /** Whether the app lets us use fences. */
  areAllowed(): boolean;
  /** Whether a warm-up is going on, or has left work behind. */
  isActive(): boolean;
  isClosed(): boolean;
  stuck(): void;
}

/** Waits for the GPU, and gets by without fences where they are forbidden or never signal. */
export class Fences {
  readonly #context: SharedContext;
  readonly #owner: FenceOwner;
  /** Set when a fence is given up. Should this one ever pass, the GPU was only slow. */
  #probe?: WebGLSync;
  #doBlock = false;

  constructor(context: SharedContext, owner: FenceOwner) {
    this.#context = context;
    this.#owner = owner;
  }

  /** Whether a call on a fence has been seen to wait for earlier commands, as it does in Safari. */
  get doBlock(): boolean {
    return this.#doBlock;
  }

  /** `unfenced` is for where fences are forbidden. */
  async wait(unfenced: Wait = () => sleep(BLIND_WAIT_MS)): Promise<void> {
    const context = this.#context;
    const owner = this.#owner;
    const { gl } = context;
    if (!owner.areAllowed()) return void (await within(PATIENCE_MS, context.unguarded(unfenced)));
    if (this.#probe) {
      if (!hasPassed(gl, this.#probe)) return sleep(BLIND_WAIT_MS);
      gl.deleteSync(this.#probe);
      this.#probe = undefined;
    }

    const [isLate, isVeryLate] = [deadline(PATIENCE_MS), deadline(LONG_PATIENCE_MS)];
    const giveUp = (): boolean => owner.isClosed() || (owner.isActive() ? isLate() : isVeryLate());
    const passed = await context.unguarded(() => this.#timedFence(giveUp));
    if (passed || gl.isContextLost() || owner.isClosed()) return;
    this.#probe ??= context.unguarded(() => gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0)!);
    owner.stuck();
  }

  async #timedFence(giveUp: () => boolean): Promise<boolean> {
    let resumedAt = now();
    const noteBlocking = (): void => void (this.#doBlock ||= now() - resumedAt > BLOCKING_MS);
    const timedPause = async (waitedMs: number): Promise<void> => {
      noteBlocking();
      await pause(waitedMs);
      resumedAt = now();
    };
    const passed = await fence(this.#context.gl, timedPause, giveUp);
    noteBlocking();
    return passed;
  }
}
