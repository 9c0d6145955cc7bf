import type { WarmupError } from '../error.js';

/** Tracks the textures that hold no valid result, because a draw or an upload that they depend on failed. */
export class TextureFaults {
  readonly #faults = new WeakMap<WebGLTexture, WarmupError>();

  of(texture: WebGLTexture): WarmupError | undefined {
    return this.#faults.get(texture);
  }

  /** Records a write. The texture becomes faulty if the write failed or any input is faulty, and valid otherwise. */
  written(texture: WebGLTexture, inputs: WebGLTexture[], failure?: WarmupError): void {
    for (const input of inputs) failure ??= this.#faults.get(input);
    if (failure) this.#faults.set(texture, failure);
    else this.#faults.delete(texture);
  }
}
