import { within } from '../../cache/clock.js';
import { Detour } from '../../warmup/bridge/detour.js';
import { rehearse } from '../../warmup/bridge/rehearse.js';
import { startHelpers } from '../../warmup/bridge/start.js';
import { messageOf, type ErrorCode, type WarmupError } from '../../warmup/error.js';
import type { Target } from '../../warmup/run/targets.js';
import type { Session } from '../../warmup/session/session.js';
import { findEngine, isKnownEngine, isLoaded, type Tensor } from '../../warmup/tfjs/engine.js';
import type { PinnedBackend } from '../../warmup/tfjs/pinned-backend.js';
import { nextTask } from '../../warmup/util/scheduler.js';
import { sizeOf } from '../../warmup/util/shapes.js';
import { awaitedLater } from '../../warmup/util/values.js';
import type { WarmupOptions } from '../options.js';
import type { WarmupCall } from '../warmup-call.js';

/** How long a target that is ready waits for the helper to load. After that the GPU is the quicker. */
const HELPER_PATIENCE_MS = 3000;
/** After these the GPU cannot answer, so the helper goes on doing so. */
const GPU_FAILURES: ErrorCode[] = ['CONTEXT_LOST', 'SHADER_FAILED'];

/** What `bridge` does in the place of a warm-up's run, and how it ends. */
export class Crossing {
  /** Resolves as soon as a helper answers for the app. With no helper, it never does. */
  readonly answering: Promise<{ value: unknown; via: string }>;
  readonly #target: Target;
  readonly #options: WarmupOptions;
  readonly #helpers?: Promise<PinnedBackend[]>;
  #onAnswering!: (answer: { value: unknown; via: string }) => void;
  #detour?: Detour;
  #mayJoin = true;

  /** Starts loading the helper at once, beside the GPU's own start and the model's download. */
  constructor(target: Target, via: string, options: WarmupOptions) {
    this.answering = new Promise((resolve) => (this.#onAnswering = resolve));
    this.#target = target;
    this.#options = options;
    if (isLoaded(options.tf) && isKnownEngine(findEngine(options.tf))) {
      this.#helpers = awaitedLater(startHelpers(findEngine(options.tf), via));
    }
  }

  async run(call: WarmupCall, session: Session): Promise<unknown> {
    const { lifetime, device } = session;
    const gpu = session.backend!;
    const joining = awaitedLater(this.#join(session));
    const waitForHelper = (): Promise<void> => this.#waitFor(joining, session);

    if (this.#target.kind === 'function') {
      await (call.wasMadeBefore ? this.#giveUp() : waitForHelper());
    }
    const value = await call.runOrLoad();
    const weights = call.weights;
    await (isUploaded(weights, session) && !this.#sharesDetour ? this.#giveUp() : waitForHelper());

    const detour = this.#detour;
    if (detour) {
      // Should the call be aborted, what is still cold must not freeze the page either.
      device.deferMisses(this.#options.deferMisses !== false);
      this.#onAnswering({ value, via: detour.via });
      // The app's first inference goes before our work.
      await lifetime.race(nextTask());
      for (const weight of weights) if (!weight.isDisposed) detour.keepCopy(weight);
    }
    await call.runModels();
    // A function that has set another backend has left the bridge behind.
    if (detour && session.backend === gpu) await rehearse(session, detour);
    return value;
  }

  /** Gives what the warm-up gives, once the detour has ended. */
  async handingOverAfter<T>(warming: Promise<T>): Promise<T> {
    try {
      const report = await warming;
      // In a task of its own, so that no synchronous stretch of the app's sees both backends.
      await nextTask();
      await this.#leave(false);
      return report;
    } catch (error) {
      void this.#leave(GPU_FAILURES.includes((error as WarmupError)?.code));
      throw error;
    }
  }

  /** Whether another bridge's helper is answering too, for which weights may be on their way up. */
  get #sharesDetour(): boolean {
    return !!this.#detour?.isShared;
  }

  async #join({ backend, device }: Session): Promise<void> {
    const gpu = backend!;
    if (!device.language) {
      throw new Error(`The active backend, "${gpu.name}", has no shaders that we can warm.`);
    }
    const helpers = await this.#helpers!;
    if (helpers[0].instance === gpu.instance) throw new Error('`via` names the active backend.');
    if (this.#mayJoin) this.#detour = Detour.join(gpu, helpers);
  }

  async #waitFor(joining: Promise<void>, { lifetime, warnings }: Session): Promise<void> {
    if (this.#detour || !this.#mayJoin) return;
    const late = (): string => `It has not loaded in ${HELPER_PATIENCE_MS} ms.`;
    const problem = await lifetime.race(within(HELPER_PATIENCE_MS, joining.catch(messageOf), late));
    if (!problem) return;
    warnings.add(
      'NO_BRIDGE',
      `No other backend can answer meanwhile, so this is a plain warm-up. ${problem}`,
    );
    this.#giveUp();
  }

  #giveUp(): void {
    void this.#leave(false);
  }

  async #leave(isGpuBroken: boolean): Promise<void> {
    const detour = this.#detour;
    this.#detour = undefined;
    this.#mayJoin = false;
    await detour?.leave(isGpuBroken);
  }
}

/** A model whose largest weight is on the GPU has run there. */
function isUploaded(weights: Tensor[], { device }: Session): boolean {
  const bySize = [...weights].sort((a, b) => sizeOf(b.shape) - sizeOf(a.shape));
  return weights.length > 0 && device.onGpu(bySize[0].dataId);
}
