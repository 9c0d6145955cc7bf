import type { Variant } from '../build/wish.js';

/** Some GL calls, with all that they need, so that they can run at any later time. */
export interface Command {
  run(): void;
  /** The variant that the command draws with, if the command is a draw. */
  variant?: Variant;
  /** The texture that the command writes. */
  output?: WebGLTexture;
  /** The size of any copy of data that the command holds until it has run. The queue limits the total. */
  bytes?: number;
}

/** A double-ended queue of commands, made of two stacks so that each operation takes amortised constant time. */
export class Commands {
  /** Stored in reverse, so that the next command can be popped. */
  #front: Command[] = [];
  #back: Command[] = [];
  #bytes = 0;

  get size(): number {
    return this.#front.length + this.#back.length;
  }

  get bytes(): number {
    return this.#bytes;
  }

  get first(): Command | undefined {
    if (!this.#front.length) [this.#front, this.#back] = [this.#back.reverse(), this.#front];
    return this.#front.at(-1);
  }

  append(command: Command): void {
    this.#back.push(command);
    this.#bytes += command.bytes ?? 0;
  }

  prepend(command: Command): void {
    this.#front.push(command);
    this.#bytes += command.bytes ?? 0;
  }

  take(): Command | undefined {
    this.#bytes -= this.first?.bytes ?? 0;
    return this.#front.pop();
  }
}
