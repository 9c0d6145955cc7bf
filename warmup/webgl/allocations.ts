import type { TextureFormat } from '../manifest.js';
import { isPowerOfTwo } from '../util/texels.js';
import type { GlResources } from './resources.js';
import { createTexture } from './stand-ins.js';

/**
 * The width and height to allocate for a texture. Where the driver `enlarges` textures, each power-of-two side
 * grows to the next size that is not a power of two. `needsLargerSides` says why.
 */
export function allocatedSides(
  { enlarges, maxSide }: Pick<GlResources, 'enlarges' | 'maxSide'>,
  format: TextureFormat,
  sides: number[],
): number[] {
  const larger = sides.map((side) => (isPowerOfTwo(side) ? Math.max(3, side + 1) : side));
  // Only render targets are enlarged, and the RGBA8 texture that holds an image is not a render target.
  return enlarges && format !== 'RGBA8' && Math.max(...larger) <= maxSide ? larger : sides;
}

export interface Allocation {
  format: TextureFormat;
  /** The texels that TF.js asked for, and uses. */
  used: [width: number, height: number];
  allocated: [width: number, height: number];
  /** Shrinks the texture to the size that TF.js asked for, and updates TF.js's reference to it. */
  shrink(): void;
}

/**
 * Tracks the textures that we allocated larger than TF.js asked for. Our shaders address texels by column and
 * row, so the extra texels do not affect them. TF.js's shaders assume the exact size, and so get an exact copy.
 */
export class Allocations {
  readonly #enlarged = new Map<WebGLTexture, Allocation>();
  readonly #resources: GlResources;

  constructor(resources: GlResources) {
    this.#resources = resources;
  }

  add(texture: WebGLTexture, allocation: Allocation): void {
    this.#enlarged.set(texture, allocation);
  }

  forget(texture: WebGLTexture): void {
    this.#enlarged.delete(texture);
  }

  shrinkAll(): void {
    for (const { shrink } of [...this.#enlarged.values()]) shrink();
  }

  /** Returns undefined for a texture that was not enlarged. */
  of(texture: WebGLTexture): Allocation | undefined {
    return this.#enlarged.get(texture);
  }

  /** A new texture with only the used texels of an enlarged one. */
  exactCopy(texture: WebGLTexture): WebGLTexture {
    const { gl } = this.#resources;
    const { format, used } = this.#enlarged.get(texture)!;
    const copy = createTexture(gl, format, ...used);
    this.#resources.target(texture);
    gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, 0, 0, 0, ...used);
    return copy;
  }

  /** Runs `work` on textures of the sizes that TF.js's own shaders assume. */
  withExact<T>(textures: WebGLTexture[], work: (exact: WebGLTexture[]) => T): T {
    const exact = textures.map((texture) => (this.of(texture) ? this.exactCopy(texture) : texture));
    try {
      return work(exact);
    } finally {
      for (const copy of exact) {
        if (!textures.includes(copy)) this.#resources.gl.deleteTexture(copy);
      }
    }
  }
}
