import { freshBackend, isolateSpecs } from '../support/backend.js';
import { countPrograms } from '../support/spy.js';

const { warmup } = tfWarmup;
const COLOUR = [255, 51, 0, 255];

/** Prepares a photo of one colour as an app would for its model. */
async function prepare(width, height) {
  const photo = new ImageData(width, height);
  new Uint32Array(photo.data.buffer).fill(new Uint32Array(Uint8Array.from(COLOUR).buffer)[0]);
  const input = tf.tidy(() => {
    const batch = tf.browser.fromPixels(photo).cast('float32').expandDims();
    return tf.image.resizeBilinear(batch, [32, 32]).div(51).sub(1);
  });
  const values = await input.data();
  input.dispose();
  return values;
}

describe('a pipeline that was warmed on one photo', () => {
  isolateSpecs();

  it('links nothing for a photo of another size', async () => {
    await freshBackend();
    const { value: expected } = await warmup(() => prepare(64, 48), { cache: false });
    expect([...expected.slice(0, 3)].map(Math.round)).toEqual([4, 0, -1]);

    const sizes = [
      [1, 1],
      [1, 7],
      [9, 1],
      [2, 2],
      [33, 31],
      [640, 480],
      __karma__.config.slow ? [4000, 3000] : [4000, 5],
    ];
    for (const size of sizes) {
      const { programs } = await countPrograms(async () =>
        expect(await prepare(...size)).toEqual(expected),
      );
      expect(programs).withContext(size.join('x')).toBe(0);
    }
  });
});
