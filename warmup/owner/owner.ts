import type { Flags } from '../manifest.js';
import { plainDevice, type Device, type DeviceOwner, type LateUse } from '../device.js';
import type { ProgramUse } from '../program-use.js';
import { backendRemoved } from '../error.js';
import { Calls } from '../calls.js';
import { Policy } from '../policy.js';
import { isGpu, newDevice, rendererName, stockPrograms } from '../tfjs/devices.js';
import type { Engine } from '../tfjs/engine.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import { hook, undoAll, type Undo } from '../util/hook.js';
import { Meter } from './meter.js';
import { Misses } from './misses.js';

/**
 * How many times `restore` waits for the queue to empty. One wait is enough for an app at rest, and
 * the small bound keeps an app that always needs new programs from delaying `restore` for ever.
 */
const MAX_DRAINS = 8;

const byBackend = new WeakMap<object, Owner>();
/** The owners of each engine's GPU backends, whose hooks `restore` must take off. */
const byEngine = new WeakMap<Engine, Set<Owner>>();

/**
 * Owns every hook, policy and listener that we have on one backend, and can take them all off. An
 * owner only observes its backend until `takeOver` is called.
 */
export class Owner implements DeviceOwner {
  readonly backend: PinnedBackend;
  readonly renderer: string | null;
  readonly calls = new Calls();
  readonly policy = new Policy();
  readonly meter = new Meter(this);
  readonly misses = new Misses();
  onDraw?: (use: ProgramUse) => void;
  readonly #atEnd: Undo[] = [];
  readonly #slots = new Map<object, unknown>();
  #device?: Device;
  /** How many programs TF.js had when we took over. */
  #adopted = 0;
  #links = 0;
  #isEnding = false;

  private constructor(backend: PinnedBackend) {
    const { engine, instance } = (this.backend = backend);
    this.renderer = rendererName(instance);
    this.policy.verdicts.onMismatch = ({ failed, isSpecialised }) => {
      const [kind, cure] = isSpecialised
        ? ['specialised ', 'the general one stays']
        : ['', "TF.js's shaders have taken over"];
      this.calls.warn(
        'SHADER_MISMATCH',
        `Our ${kind}${failed} shader gave a wrong answer on "${this.renderer}", so ${cure}.`,
      );
    };
    byBackend.set(instance, this);
    const owners = byEngine.get(engine) ?? new Set();
    // We do not hook the removal of a CPU or other non-GPU backend, so listing its owner in
    // `byEngine` would leak the owner.
    if (!isGpu(backend)) return;
    byEngine.set(engine, owners.add(this));
    this.atEnd(
      () => owners.delete(this),
      () => byBackend.delete(instance),
      this.meter.watch(backend),
      hook(instance, 'dispose', (original) => {
        this.calls.close(backendRemoved());
        this.#end();
        original();
      }),
    );
  }

  static of(backend: PinnedBackend): Owner {
    return Owner.find(backend) ?? new Owner(backend);
  }

  static find({ instance }: PinnedBackend): Owner | undefined {
    return byBackend.get(instance);
  }

  static async releaseAll(engine: Engine): Promise<void> {
    await Promise.all([...(byEngine.get(engine) ?? [])].map((owner) => owner.#release()));
  }

  get device(): Device {
    return this.#device ?? plainDevice();
  }

  /** Whether its backend has been removed, its GPU lost, or `restore` called. */
  get isOver(): boolean {
    return this.#isEnding || !!this.calls.error;
  }

  /** How many programs have been linked on its backend. */
  get programs(): number {
    const isOurs = this.#device?.language;
    return isOurs ? this.#adopted + this.#links : stockPrograms(this.backend.instance);
  }

  /**
   * How many linked programs an op of the app's had to wait for. With stock TF.js, that is every
   * program.
   */
  get missCount(): number {
    return this.#device?.language ? this.#adopted + this.misses.count : this.programs;
  }

  linked(): void {
    this.#links++;
  }

  missed(use: LateUse): void {
    this.misses.note(use);
  }

  /** Routes the backend's GPU work through us from now on. */
  takeOver(turn: number, ownShaders: boolean): Device {
    const { backend, policy } = this;
    if (!this.#device) {
      this.#adopted = this.programs;
      const device = (this.#device = backend.run(() => newDevice(backend, this)));
      this.atEnd(() => device.release());
      if (device.language) this.atEnd(this.misses.watch(backend.engine));
    }
    policy.decide(turn, 'wantsOwnShaders', ownShaders && this.#device.language === 'glsl');
    return this.#device;
  }

  /** Sets a flag of TF.js's, which `restore` gives back unless the app has changed it since. */
  setFlag(flag: string, value: Flags[string]): void {
    const { backend } = this;
    const { ENV: env } = backend.engine;
    const before = backend.run(() => env.flags[flag]);
    backend.run(() => env.set(flag, value));
    this.atEnd(() =>
      backend.run(() => {
        if (!this.#isEnding || env.flags[flag] !== value) return;
        if (before === undefined) delete env.flags[flag];
        else env.set(flag, before);
      }),
    );
  }

  /**
   * Gives the state that a feature keeps for this backend under `key`, and makes that state on
   * first use.
   */
  slot<T>(key: object, make: () => T): T {
    if (!this.#slots.has(key)) this.#slots.set(key, make());
    return this.#slots.get(key) as T;
  }

  /**
   * Registers clean-up steps. They run in reverse order when the backend is removed or restored.
   */
  atEnd(...steps: Undo[]): void {
    this.#atEnd.push(...steps);
  }

  async #release(): Promise<void> {
    this.#isEnding = true;
    for (let round = 0; round < MAX_DRAINS; round++) {
      await this.device.drained();
      if (!this.device.backlog) break;
    }
    this.#end();
  }

  #end(): void {
    undoAll(this.#atEnd);
  }
}
