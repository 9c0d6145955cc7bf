import { now, pause, sleep } from '../util/scheduler.js';
import type { SharedContext } from './context.js';
import { fence } from './fence.js';

/** With no fence to ask, a pause gives the driver time; a query after it may block briefly. */
const BLIND_WAIT_MS = 20;

export interface FenceOwner {
  /** How long a fence may take before we stop trusting fences. */
  patienceMs(): number;
  stuck(): void;
}

/** Waits for the GPU, and gets by without fences on a driver whose fences never signal. */
export class Fences {
  readonly #context: SharedContext;
  readonly #owner: FenceOwner;
  #areTrusted = true;

  constructor(context: SharedContext, owner: FenceOwner) {
    this.#context = context;
    this.#owner = owner;
  }

  get areTrusted(): boolean {
    return this.#areTrusted;
  }

  trustAgain(): void {
    this.#areTrusted = true;
  }

  async wait(): Promise<void> {
    if (!this.#areTrusted) return sleep(BLIND_WAIT_MS);
    const { gl } = this.#context;
    const start = now();
    const giveUp = (): boolean => now() - start > this.#owner.patienceMs();
    const passed = await this.#context.unguarded(() => fence(gl, pause, giveUp));
    if (passed || gl.isContextLost()) return;
    this.#areTrusted = false;
    this.#owner.stuck();
  }
}
