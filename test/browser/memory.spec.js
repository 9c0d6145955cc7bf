import { freshBackend, gl, onGl } from '../support/backend.js';
import { readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';

const BYTES_A_TEXEL = { RGBA32F: 16, R32F: 4, RGBA8: 4 };

/** Gives a function that says the most bytes that textures have held since it last said. */
function watchTextureBytes() {
  const live = new Map();
  let peak = 0;
  onGl('texStorage2D', (_target, _levels, format, width, height) => {
    const [, bytes] = Object.entries(BYTES_A_TEXEL).find(([name]) => gl()[name] === format);
    live.set(gl().getParameter(gl().TEXTURE_BINDING_2D), bytes * width * height);
    peak = Math.max(
      peak,
      [...live.values()].reduce((a, b) => a + b),
    );
  });
  onGl('deleteTexture', (texture) => live.delete(texture));
  return () => {
    const most = peak;
    live.clear();
    peak = 0;
    return most;
  };
}

function inference(seed) {
  let x = sample({ shape: [300, 300] }, seed);
  for (let layer = 0; layer < 20; layer++) {
    const input = x;
    x = tf.tidy(() => (layer ? input.add(0.25) : input.tanh()));
    input.dispose();
  }
  return readAll(x);
}

describe('texture memory', () => {
  for (const threshold of [0, -1]) {
    it(`is at most twice stock's behind a miss, at a delete threshold of ${threshold}`, async () => {
      const flags = { WEBGL_DELETE_TEXTURE_THRESHOLD: threshold };
      const thrice = async () => (await Promise.all([1, 2, 3].map(inference))).flat();
      const peak = watchTextureBytes();
      await freshBackend(flags);
      const [expected, stockPeak] = [await thrice(), peak()];

      await freshBackend(flags);
      await tfWarmup.warmup(() => {}, { cache: false });
      expectSame(await thrice(), expected);
      expect(peak() / stockPeak).toBeLessThanOrEqual(2);
    });
  }
});
