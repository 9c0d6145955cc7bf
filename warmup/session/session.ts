import { within } from '../../cache/clock.js';
import { plainDevice, type Client, type Device } from '../device.js';
import { deviceOf } from '../tfjs/devices.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import { Lifetime, type LifetimeOptions } from './lifetime.js';
import { Pacer } from './pacer.js';
import { progressReporter, type Progress, type ReportProgress } from './progress.js';
import { Recorder } from './recorder.js';
import { Interrupter } from './retry.js';
import { Stopwatch } from './stopwatch.js';
import { Tally } from './tally.js';
import { Warnings, type WarningOptions } from './warnings.js';

/** How long a failed call waits for its queued work, so that it usually leaves nothing running. */
const WIND_DOWN_MS = 500;

export interface SessionOptions extends LifetimeOptions, WarningOptions {
  priority?: 'idle' | 'eager';
  onProgress?: (progress: Progress) => void;
}

/** The parts of one call of `warmup` or `prewarm`, wired to the devices that it works on. */
export class Session {
  readonly lifetime: Lifetime;
  readonly pacer: Pacer;
  readonly progress: ReportProgress;
  readonly warnings: Warnings;
  readonly recorder = new Recorder();
  readonly interrupter = new Interrupter();
  readonly tally = new Tally();
  readonly stopwatch = new Stopwatch();
  readonly #eager: boolean;
  readonly #devices = new Set<Device>();
  #backend?: PinnedBackend;
  #device = plainDevice();

  constructor(options: SessionOptions) {
    const { priority, onProgress } = options;
    this.#eager = priority === 'eager';
    this.warnings = new Warnings(options);
    this.lifetime = new Lifetime(options);
    this.pacer = new Pacer(this.lifetime, this.#eager);
    this.progress = progressReporter((event) =>
      this.warnings.callBack('onProgress', () => onProgress?.(event)),
    );
  }

  /** The backend that was attached last, if any was. */
  get backend(): PinnedBackend | undefined {
    return this.#backend;
  }

  get device(): Device {
    return this.#device;
  }

  /** Works on this backend from now on, and defers its compiling until the session closes. */
  attach(backend: PinnedBackend, genericShaders: boolean): void {
    const { lifetime } = this;
    if (!this.#backend) lifetime.atEnd(this.recorder.watch(backend.engine));
    const device = deviceOf(backend, genericShaders);
    this.#backend = backend;
    this.#device = device;
    if (this.#devices.has(device)) return;
    this.#devices.add(device);
    device.warnLater(this.warnings);
    lifetime.atEnd(device.join(this.#clientOf(device)));
    if (device.language) lifetime.atEnd(this.interrupter.watchReads(backend.instance, device));
  }

  /** Waits until every device has run what it was given. */
  async drained(): Promise<void> {
    await this.lifetime.race(Promise.all([...this.#devices].map((device) => device.drained())));
    this.lifetime.check();
  }

  /** Stops whatever is still feeding the devices, and takes the hooks off. */
  async close(): Promise<void> {
    const busy = [...this.#devices].filter((device) => device.backlog);
    const drained = Promise.all(busy.map((device) => device.drained()));
    this.lifetime.end();
    if (busy.length) await within(WIND_DOWN_MS, drained);
  }

  #clientOf(device: Device): Client {
    const { recorder } = this;
    return {
      eager: this.#eager,
      used: (use) => recorder.used(device, use),
      compiled: (source) => this.tally.compiled(source),
      refused: (source) => this.tally.refused(source),
      advanced: () => this.pacer.advanced(),
      fail: (error) => this.lifetime.fail(error),
      warn: (code, message) => {
        const place = code === 'SYNC_READ' && recorder.kernel ? `In ${recorder.kernel}: ` : '';
        this.warnings.add(code, place + message);
      },
    };
  }
}
