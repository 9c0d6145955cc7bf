import { nextTask, now, SLICE_MS } from '../util/scheduler.js';
import type { Pipeline } from './pipeline.js';

export interface Command {
  /** What it must wait for, besides its turn. */
  pipeline?: Pipeline;
  /** Never throws. */
  run(): void;
}

/** Work in the order in which it was asked for, run in slices as its pipelines arrive. */
export class CommandQueue {
  /** A set keeps its order, and gives up its first member cheaply. */
  readonly #commands = new Set<Command>();
  readonly #onPause: () => void;
  #isPumping = false;

  constructor(onPause: () => void) {
    this.#onPause = onPause;
  }

  get size(): number {
    return this.#commands.size;
  }

  add(command: Command): void {
    this.#commands.add(command);
    if (!this.#isPumping) void this.#pump();
  }

  /** Runs everything now, and says whether that took a blocking creation. */
  flush(): boolean {
    let hasBlocked = false;
    for (const command of this.#commands) {
      hasBlocked ||= !!command.pipeline?.isPending;
      command.pipeline?.createNow();
      this.#run(command);
    }
    return hasBlocked;
  }

  /** Resolves once all that is queued now has run. */
  drained(): Promise<void> {
    return this.size ? new Promise((run) => this.add({ run })) : Promise.resolve();
  }

  async #pump(): Promise<void> {
    this.#isPumping = true;
    while (this.size) {
      const [{ pipeline }] = this.#commands;
      await (pipeline?.isPending ? pipeline.settled() : nextTask());
      const end = now() + SLICE_MS;
      for (const command of this.#commands) {
        if (command.pipeline?.isPending || now() > end) break;
        this.#run(command);
      }
      this.#onPause();
    }
    this.#isPumping = false;
  }

  #run(command: Command): void {
    this.#commands.delete(command);
    command.run();
  }
}
