import type { ProgramEntry } from '../../cache/manifest.js';
import type { Device } from '../../warmup/device.js';
import { giveWay, now, sleep } from '../../warmup/util/scheduler.js';

/** The app's first results go first. */
const START_MS = 1000;
/** How long the device must not have drawn. */
const QUIET_MS = 200;
const GIVE_UP_MS = 60_000;

/**
 * Replays programs behind the app, one at a time, while the device has nothing else to do. It
 * outlives its call, so it must hold neither the session nor the model.
 */
export class LateReplay {
  readonly #device: Device;
  readonly #programs: ProgramEntry[];

  constructor(device: Device, programs: ProgramEntry[]) {
    this.#device = device;
    this.#programs = programs.filter(({ language }) => language === device.language);
  }

  async run(): Promise<void> {
    if (!this.#programs.length) return;
    const device = this.#device;
    const deadline = now() + GIVE_UP_MS;
    let { drawCount } = device;
    await sleep(START_MS);
    while (this.#programs.length && now() < deadline && !device.isClosed) {
      if (device.isBusy || device.drawCount !== drawCount) {
        drawCount = device.drawCount;
        await sleep(QUIET_MS);
        continue;
      }
      // A program that the driver refuses is never used, and so ages out.
      device.replay(this.#programs.shift()!, () => {});
      if (device.backlog) await device.drained();
      await giveWay(false);
    }
  }
}
