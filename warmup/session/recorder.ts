import type { Device } from '../device.js';
import type { ProgramUse } from '../program-use.js';
import { opOf, type Engine } from '../tfjs/engine.js';
import { interceptKernels } from '../tfjs/intercept.js';
import { undoingAfter, type Undo } from '../util/hook.js';
import { Recording } from './recording.js';

/** Writes down the ops and programs of a call's own work. */
export class Recorder {
  /** All that the call has used. */
  readonly recording = new Recording();
  /**
   * The recording that ops go into. It is set only while the running code counts as the call's own
   * work.
   */
  #into?: Recording;
  #kernel?: string;

  /** The outermost kernel that is running. */
  get kernel(): string | undefined {
    return this.#kernel;
  }

  watch(engine: Engine): Undo {
    return interceptKernels(engine, 'record', (call, run) => {
      if (this.#kernel) return run();
      this.#kernel = call.kernelName;
      try {
        const outputs = run();
        this.#into?.addOp(opOf(call, outputs));
        return outputs;
      } finally {
        this.#kernel = undefined;
      }
    });
  }

  /** Records synchronous work. */
  during<T>(recording: Recording, work: () => T): T {
    return undoingAfter([this.#start(recording)], work);
  }

  /**
   * Records every op until `work` settles, since its ops cannot be told apart from the app's other
   * ops.
   */
  async until<T>(recording: Recording, work: () => Promise<T>): Promise<T> {
    const stop = this.#start(recording);
    try {
      return await work();
    } finally {
      stop();
    }
  }

  used(device: Device, use: ProgramUse): void {
    // A program that is not built yet is recorded even outside the call's own work, since an
    // asynchronous graph node may need it after an `await`.
    const recording = this.#into ?? (device.has(use.source) ? undefined : this.recording);
    recording?.addUse(device, use, this.#kernel);
  }

  #start(recording: Recording): Undo {
    const outer = this.#into;
    this.#into = recording;
    return () => (this.#into = outer);
  }
}
