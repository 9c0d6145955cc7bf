import { MARK } from '../glsl/revision.js';
import { isPowerOfTwo } from './layout.js';

/** Tricks that pay on one driver. None changes an answer, or the text that a manifest holds. */
export interface Driver {
  /** The side to allocate for a texture of which `side` texels are used. */
  allocatedSide(side: number): number;
  /** The text to compile for a shader. */
  tune(source: string): string;
}

export const ANY_DRIVER: Driver = { allocatedSide: (side) => side, tune: (source) => source };

const LLVMPIPE: Driver = {
  // It builds a program again for each mix of power-of-two sides among its textures.
  allocatedSide: (side) => (isPowerOfTwo(side) ? Math.max(3, side + 1) : side),
  // It builds a shader twice, for whole tiles and for edges, unless the shader may discard.
  tune: (source) =>
    source.includes(MARK)
      ? source.replace(/void main\(\) ?\{/, '$&if(gl_FragCoord.x<0.)discard;')
      : source,
};

export function driverOf(gl: WebGL2RenderingContext): Driver {
  const name = `${gl.getParameter(gl.RENDERER)}`;
  // Firefox names the driver outright, and logs a complaint about the extension.
  const info = name.startsWith('WebKit') && gl.getExtension('WEBGL_debug_renderer_info');
  const renderer = info ? gl.getParameter(info.UNMASKED_RENDERER_WEBGL) : name;
  return /llvmpipe/.test(renderer) ? LLVMPIPE : ANY_DRIVER;
}
