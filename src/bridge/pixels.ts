// `FromPixels` has no kernel on the CPU's backends, so the bridge reads images through a 2D canvas.
import type { Engine, KernelCall, Tensor } from '../../warmup/tfjs/engine.js';

interface Pixels {
  width: number;
  height: number;
  videoWidth?: number;
  videoHeight?: number;
  data?: ArrayLike<number>;
  getContext?(kind: '2d'): unknown;
}

/** Makes a canvas, in a page or in a worker, and returns its 2D context. */
export function newCanvas(width: number, height: number): OffscreenCanvasRenderingContext2D {
  const canvas = globalThis.OffscreenCanvas
    ? new OffscreenCanvas(width, height)
    : Object.assign(document.createElement('canvas'), { width, height });
  return (canvas as OffscreenCanvas).getContext('2d', { willReadFrequently: true })!;
}

/**
 * True if `data`, read through a 2D canvas, has the colours that TF.js would read on WebGL. A 2D
 * canvas multiplies colours by their alpha, which rounds them unless the image is opaque. TF.js
 * also reads an image or a video through a 2D canvas, but not a bitmap or a WebGL canvas.
 */
function keepsColours(pixels: Pixels, data: ArrayLike<number>): boolean {
  let [least, most] = [255, 0];
  for (let alpha = 3; alpha < data.length; alpha += 4) {
    least = Math.min(least, data[alpha]);
    most = Math.max(most, data[alpha]);
  }
  // A blank canvas may have no context yet, and `getContext` would then make it a 2D canvas for
  // good.
  return least === 255 || 'src' in pixels || (most > 0 && !!pixels.getContext?.('2d'));
}

/**
 * Does the work of `FromPixels`. Returns undefined if only the GPU can read the image as TF.js
 * would.
 */
export function fromPixels(engine: Engine, { inputs, attrs }: KernelCall): Tensor | undefined {
  const pixels = inputs.pixels as Pixels;
  const { numChannels } = attrs as { numChannels: number };
  const [width, height] = [pixels.videoWidth ?? pixels.width, pixels.videoHeight ?? pixels.height];
  let { data } = pixels;
  if (!data) {
    const context = newCanvas(width, height);
    context.drawImage(pixels as CanvasImageSource, 0, 0, width, height);
    data = context.getImageData(0, 0, width, height).data;
    if (!keepsColours(pixels, data)) return;
  }
  const values = new Int32Array(width * height * numChannels);
  for (let from = 0, to = 0; to < values.length; from += 4) {
    for (let channel = 0; channel < numChannels; channel++) values[to++] = data[from + channel];
  }
  return engine.makeTensor(values, [height, width, numChannels], 'int32');
}
