// Identifies the graphics driver, and holds the rules that depend on which driver it is.

export function rendererOf(gl: WebGLRenderingContext): string {
  const name = `${gl.getParameter(gl.RENDERER)}`;
  // Chromium and Safari hide the driver's name behind an extension. Firefox gives it directly, and logs a
  // warning if the extension is used.
  const info = name.startsWith('WebKit') && gl.getExtension('WEBGL_debug_renderer_info');
  return info ? `${gl.getParameter(info.UNMASKED_RENDERER_WEBGL)}` : name;
}

/**
 * llvmpipe builds a program again for each mix of power-of-two sides among its textures. So there
 * such a side is allocated a little larger, and each program is built once, as on other drivers.
 */
export const needsLargerSides = (renderer: string): boolean => renderer.includes('llvmpipe');

/**
 * How many specialised programs may be in use. On Metal, ANGLE trims its pipeline cache to 64 entries when it
 * reaches 96, so a frame that used more would keep rebuilding pipelines. 48 leaves 16 of the 64 for general
 * programs. Elsewhere, 256 is a bound on memory, chosen with room to spare.
 */
export const maxSpecialisedOn = (renderer: string): number =>
  /Metal|Apple/.test(renderer) ? 48 : 256;

/**
 * Chromium writes a program to its disk cache only if a command ends its link. A link that ends unattended
 * on one of the driver's threads is cached in memory alone, and is lost at the browser's restart.
 */
export const savesOnlyAwaitedLinks = (renderer: string): boolean => renderer.startsWith('ANGLE');
