import { isPowerOfTwo } from './layout.js';

export function rendererOf(gl: WebGLRenderingContext): string {
  const name = `${gl.getParameter(gl.RENDERER)}`;
  // Firefox names the driver outright, and logs a complaint about the extension.
  const info = name.startsWith('WebKit') && gl.getExtension('WEBGL_debug_renderer_info');
  return info ? `${gl.getParameter(info.UNMASKED_RENDERER_WEBGL)}` : name;
}

/**
 * llvmpipe builds a program again for each mix of power-of-two sides among its textures. So there
 * such a side is allocated a little larger, and each program is built once, as on other drivers.
 */
export const needsLargerSides = (gl: WebGLRenderingContext): boolean =>
  rendererOf(gl).includes('llvmpipe');

export const largerSide = (side: number): number =>
  isPowerOfTwo(side) ? Math.max(3, side + 1) : side;
