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
export const needsLargerSides = (renderer: string): boolean => renderer.includes('llvmpipe');

/**
 * How many specialised programs may be in use. On Metal, ANGLE cuts its cache of pipelines to 64 when that
 * reaches 96, and a frame with more would make each again. General programs take the rest of the 64.
 */
export const maxSpecialisedOn = (renderer: string): number =>
  /Metal|Apple/.test(renderer) ? 48 : 256;

/**
 * Chromium writes a program to its disk cache only if a command ends its link. A link that ends unattended
 * on one of the driver's threads is cached in memory alone, and is lost at the browser's restart.
 */
export const savesOnlyAwaitedLinks = (renderer: string): boolean => renderer.startsWith('ANGLE');
