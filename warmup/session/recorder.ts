import type { Device } from '../device.js';
import type { ProgramUse } from '../policy.js';
import { opOf, type Engine } from '../tfjs/engine.js';
import { interceptKernels } from '../tfjs/intercept.js';
import { undoingAfter, type Undo } from '../util/hook.js';
import { Journal } from './journal.js';

/** Writes down the ops and programs of a call's own work. */
export class Recorder {
  /** All that the call has used. */
  readonly journal = new Journal();
  /** Set while the code that is running is taken for the call's own. */
  #into?: Journal;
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
  during<T>(journal: Journal, work: () => T): T {
    return undoingAfter([this.#start(journal)], work);
  }

  /** Records all that runs until `work` settles, since nothing tells its ops from the app's. */
  async until<T>(journal: Journal, work: () => Promise<T>): Promise<T> {
    const stop = this.#start(journal);
    try {
      return await work();
    } finally {
      stop();
    }
  }

  used(device: Device, use: ProgramUse): void {
    // A new program may be that of an asynchronous node, past its first `await`.
    const journal = this.#into ?? (device.has(use.source) ? undefined : this.journal);
    journal?.addProgram(device, use, this.#kernel);
  }

  #start(journal: Journal): Undo {
    const outer = this.#into;
    this.#into = journal;
    return () => (this.#into = outer);
  }
}
