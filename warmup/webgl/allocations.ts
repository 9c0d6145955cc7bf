import type { TextureFormat } from '../manifest.js';
import { isPowerOfTwo } from '../util/texels.js';
import type { GlResources } from './resources.js';
import { createTexture } from './stand-ins.js';

/** The width and height with which a texture of these sides is allocated on a driver. */
export function allocatedSides(
  { enlarges, maxSide }: Pick<GlResources, 'enlarges' | 'maxSide'>,
  format: TextureFormat,
  sides: number[],
): number[] {
  const larger = sides.map((side) => (isPowerOfTwo(side) ? Math.max(3, side + 1) : side));
  // Only textures that are drawn to are enlarged, and an image's is not one.
  return enlarges && format !== 'RGBA8' && Math.max(...larger) <= maxSide ? larger : sides;
}

export interface Allocation {
  format: TextureFormat;
  /** The texels that TF.js asked for, and uses. */
  used: [width: number, height: number];
  allocated: [width: number, height: number];
  /** Gives the texture the size that TF.js believes, wherever TF.js holds it. */
  shrink(): void;
}

/**
 * The textures that are larger than TF.js believes, for a driver that favours some sides. Our
 * shaders fetch texels by their place, and do not mind. Anything else that samples such a texture gets an exact copy.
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

  /** Nothing for a texture of exactly the size that TF.js asked for. */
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
