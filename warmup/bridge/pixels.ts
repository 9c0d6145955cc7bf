// `FromPixels` has no kernel on the CPU's backends, so the bridge reads images through a 2D canvas.
import type { Engine, KernelCall, Tensor } from '../tfjs/engine.js';

interface Pixels {
  width: number;
  height: number;
  videoWidth?: number;
  videoHeight?: number;
  data?: ArrayLike<number>;
}

/** A canvas of a size, in a page or in a worker. */
export function newCanvas(width: number, height: number): OffscreenCanvasRenderingContext2D {
  const canvas = globalThis.OffscreenCanvas
    ? new OffscreenCanvas(width, height)
    : Object.assign(document.createElement('canvas'), { width, height });
  return (canvas as OffscreenCanvas).getContext('2d', { willReadFrequently: true })!;
}

export function fromPixels(engine: Engine, { inputs, attrs }: KernelCall): Tensor {
  const pixels = inputs.pixels as Pixels;
  const { numChannels } = attrs as { numChannels: number };
  const [width, height] = [pixels.videoWidth ?? pixels.width, pixels.videoHeight ?? pixels.height];
  let { data } = pixels;
  if (!data) {
    const context = newCanvas(width, height);
    context.drawImage(pixels as CanvasImageSource, 0, 0, width, height);
    data = context.getImageData(0, 0, width, height).data;
  }
  const values = new Int32Array(width * height * numChannels);
  for (let from = 0, to = 0; to < values.length; from += 4) {
    for (let channel = 0; channel < numChannels; channel++) values[to++] = data[from + channel];
  }
  return engine.makeTensor(values, [height, width, numChannels], 'int32');
}
