import type { Variant } from '../build/wish.js';

/** Some GL calls, with all that they need, so that they can run at any later time. */
export interface Command {
  run(): void;
  /** What it draws with, if it draws. */
  variant?: Variant;
  /** The texture that it writes. */
  output?: WebGLTexture;
  /** The size of a copy that it keeps until it has run. */
  bytes?: number;
}

/** Commands in order. Either end takes more, and the front gives them up, in constant time. */
export class Commands {
  /** The first one is last. */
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
