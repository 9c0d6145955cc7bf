/** TF.js's own test for Safari, which also matches other WebKit browsers. A worker has no `navigator.vendor`. */
const isSafari = (): boolean =>
  /Safari/.test(globalThis.navigator?.userAgent) && /Apple/.test(navigator.vendor);

/**
 * Creates a canvas for a WebGL context of our own. As in TF.js, Safari gets a canvas element, since fences on
 * its `OffscreenCanvas` may never signal.
 */
export function newGlCanvas(onSafari = isSafari()): OffscreenCanvas | undefined {
  if (globalThis.OffscreenCanvas && !onSafari) return new OffscreenCanvas(1, 1);
  // The cast is safe because both kinds of canvas have the same `getContext`.
  return globalThis.document?.createElement('canvas') as object as OffscreenCanvas | undefined;
}
