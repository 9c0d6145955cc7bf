import { within } from '../../warmup/util/clock.js';
import { Detour } from './detour.js';
import type { Trusted } from './fallback.js';
import { rehearse } from './rehearse.js';
import { startFallbacks } from './start.js';
import type { Device } from '../../warmup/device.js';
import { messageOf, type ErrorCode, type WarmupError } from '../../warmup/error.js';
import { warmedFunctions } from '../../warmup/run/functions.js';
import type { Target } from '../../warmup/run/targets.js';
import type { Session } from '../../warmup/session/session.js';
import { findEngine, isKnownEngine, isLoaded, type Tensor } from '../../warmup/tfjs/engine.js';
import { sizeOf } from '../../warmup/util/shapes.js';
import { nextTask } from '../../warmup/util/scheduler.js';
import { awaitedLater } from '../../warmup/util/values.js';
import { withDefaults, type WarmupOptions } from '../options.js';
import type { TargetRun } from '../target-run.js';

/**
 * How long a target that is ready waits for the fallback to load. The bound leaves room for an
 * ordinary download of the WASM binary, and keeps a stalled download from holding up the warm-up.
 */
const FALLBACK_PATIENCE_MS = 3000;
/** After these errors the GPU cannot compute, so the fallback goes on answering the app. */
const GPU_FAILURES: ErrorCode[] = ['CONTEXT_LOST', 'SHADER_FAILED'];

/**
 * The course of one `bridge` call. It replaces the step in which a warm-up runs its target: it has
 * a fallback answer the app, warms the GPU meanwhile, and then hands over to the GPU.
 */
export class Crossing {
  /**
   * Resolves as soon as a fallback answers the app's ops. It stays pending if no fallback ever
   * does.
   */
  readonly answering: Promise<{ value: unknown; via: string }>;
  readonly #target: Target;
  readonly #defersMisses: boolean;
  readonly #fallbacks?: Promise<Trusted[]>;
  #onAnswering!: (answer: { value: unknown; via: string }) => void;
  #joining?: Promise<string | void>;
  #detour?: Detour;
  #mayJoin = true;

  /** Starts loading the fallback at once, beside the GPU's own start and the model's download. */
  constructor(target: Target, via: string, options: WarmupOptions) {
    this.answering = new Promise((resolve) => (this.#onAnswering = resolve));
    this.#target = target;
    this.#defersMisses = withDefaults(options).deferMisses !== false;
    if (isLoaded(options.tf) && isKnownEngine(findEngine(options.tf))) {
      this.#fallbacks = awaitedLater(startFallbacks(findEngine(options.tf), via));
    }
  }

  /**
   * Runs or loads the target, warms the GPU behind the fallback, and returns the target's value.
   */
  async run(call: TargetRun, session: Session): Promise<unknown> {
    const { device, owner, pacer } = session;
    const target = this.#target;
    if (target.kind === 'promise') void this.#join(session);
    if (target.kind === 'function') {
      await (warmedFunctions(owner).has(target.given)
        ? this.#giveUp()
        : this.#waitForFallback(session));
    }
    const value = await call.runOrLoad();
    const { weights } = call;
    let answering: Promise<void> | undefined;
    const answer = (): Promise<void> => (answering ??= this.#answer(session, value, weights));

    // A model whose largest weight is on the GPU may have run there already, and only running it
    // shows whether it is warm. So the fallback steps in only if that run has to wait for programs.
    const mayBeWarm = !Detour.hasOthers(owner, this.#detour) && isUploaded(weights, device);
    if (mayBeWarm) pacer.gate = () => (device.backlog ? answer() : answering);
    else await answer();
    await call.runModels();
    pacer.gate = undefined;
    await (answering ?? this.#giveUp());

    // If the function has switched to another backend, the detour's trace is not for that backend.
    if (this.#detour && session.owner === owner) {
      await rehearse(session, this.#detour);
    }
    return value;
  }

  /** Waits for the warm-up, leaves the detour, and settles as the warm-up did. */
  async handingOverAfter<T>(warming: Promise<T>): Promise<T> {
    try {
      const report = await warming;
      // The hand-over gets a task of its own, so that no synchronous code of the app's sees both
      // backends.
      await nextTask();
      await this.#leave(false);
      return report;
    } catch (error) {
      void this.#leave(GPU_FAILURES.includes((error as WarmupError)?.code));
      throw error;
    }
  }

  /**
   * Resolves `answering` once a fallback is ready, and then mirrors the weights on that fallback.
   */
  async #answer(session: Session, value: unknown, weights: Tensor[]): Promise<void> {
    const { lifetime, device, owner } = session;
    const live = (): Tensor[] => weights.filter((weight) => !weight.isDisposed);
    await this.#waitForFallback(session);
    const detour = this.#detour;
    if (!detour) return;
    // TF.js keeps the values that it has read, so the fallback can later mirror these weights
    // without blocking.
    const onGpu = live().filter(({ dataId }) => device.mustDownload(dataId));
    await lifetime.race(Promise.all(onGpu.map((weight) => weight.data())));
    // If the call is aborted, the programs that are still unbuilt must not freeze the page.
    owner.policy.decide(session.turn, 'defersMisses', this.#defersMisses);
    this.#onAnswering({ value, via: detour.via });
    // The app's first inference goes before our work.
    await lifetime.race(nextTask());
    await detour.untilRead();
    for (const weight of live()) detour.keepCopy(weight);
  }

  /** Joins the backend's detour, once. Resolves with the reason if no fallback can answer. */
  #join({ backend, device, owner }: Session): Promise<string | void> {
    const join = async (): Promise<void> => {
      if (!device.language) {
        throw new Error(`The active backend, "${backend.name}", has no shaders that we can warm.`);
      }
      const fallbacks = await this.#fallbacks!;
      if (this.#mayJoin && !owner.isOver) this.#detour = Detour.join(owner, fallbacks);
    };
    return (this.#joining ??= join().catch(messageOf));
  }

  async #waitForFallback(session: Session): Promise<void> {
    if (this.#detour || !this.#mayJoin) return;
    const late = (): string => `It has not loaded in ${FALLBACK_PATIENCE_MS} ms.`;
    const problem = await session.lifetime.race(
      within(FALLBACK_PATIENCE_MS, this.#join(session), late),
    );
    if (!problem) return;
    session.warnings.add(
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

/** True if the largest of the weights is on the GPU. */
function isUploaded(weights: Tensor[], device: Device): boolean {
  const [largest] = [...weights].sort((a, b) => sizeOf(b.shape) - sizeOf(a.shape));
  return !!largest && device.onGpu(largest.dataId);
}
