/** TF.js's own test, which also takes in every other browser on WebKit. A worker has no vendor. */
const isSafari = (): boolean =>
  /Safari/.test(globalThis.navigator?.userAgent) && /Apple/.test(navigator.vendor);

/** As in TF.js, Safari gets an element, since fences on its `OffscreenCanvas` may never signal. */
export function newGlCanvas(onSafari = isSafari()): OffscreenCanvas | undefined {
  if (globalThis.OffscreenCanvas && !onSafari) return new OffscreenCanvas(1, 1);
  // The two kinds give a context in the same way.
  return globalThis.document?.createElement('canvas') as object as OffscreenCanvas | undefined;
}
