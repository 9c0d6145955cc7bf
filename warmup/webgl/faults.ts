import type { WarmupError } from '../error.js';

/** Knows which textures hold no result, because something that they depend on failed. */
export class TextureFaults {
  readonly #faults = new WeakMap<WebGLTexture, WarmupError>();

  of(texture: WebGLTexture): WarmupError | undefined {
    return this.#faults.get(texture);
  }

  /** Notes a write. It is faulty if it failed itself, or if any of its inputs is. */
  written(texture: WebGLTexture, inputs: WebGLTexture[], failure?: WarmupError): void {
    for (const input of inputs) failure ??= this.#faults.get(input);
    if (failure) this.#faults.set(texture, failure);
    else this.#faults.delete(texture);
  }
}
