import * as tf from '@tensorflow/tfjs';
import { warmup } from 'tfjs-warmup';
import { SIDE } from './effect.js';

/** MediaPipe's selfie segmentation, as a TF.js graph model. Serve it with your app. */
const MODEL_URL = '/models/selfie/selfie.json';

/** Gives a function from a frame to its mask. `onProgress` covers the download and the warm-up. */
export async function loadSegmenter(onProgress) {
  const done = { download: 0, model: 0, frame: 0 };
  const report = (part, fraction) => {
    done[part] = fraction;
    onProgress(0.5 * done.download + 0.4 * done.model + 0.1 * done.frame);
  };

  const loading = tf.loadGraphModel(MODEL_URL, { onProgress: (f) => report('download', f) });
  const { value: model } = await warmup(loading, {
    key: 'selfie',
    onProgress: ({ fraction }) => report('model', fraction),
  });

  /** White, with the person's share of each pixel as its alpha. */
  async function segment(bitmap) {
    const person = tf.tidy(() =>
      model.predict(tf.browser.fromPixels(bitmap).div(255).expandDims()),
    );
    bitmap.close();
    const shares = await person.data();
    person.dispose();
    const mask = new ImageData(SIDE, SIDE);
    mask.data.fill(255);
    shares.forEach((share, pixel) => (mask.data[4 * pixel + 3] = 255 * share));
    return mask;
  }

  // The ops around the model need shaders too.
  const blank = await createImageBitmap(new ImageData(SIDE, SIDE));
  await warmup(() => segment(blank), { onProgress: ({ fraction }) => report('frame', fraction) });
  return segment;
}
