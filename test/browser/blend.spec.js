// For SwiftShader. llvmpipe's optimiser turns the stand-in's blend back into a choice.
import { freshBackend, onCpu } from '../support/backend.js';
import { blendBooleanMix } from '../support/blend.js';
import { readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { customShader } from '../support/models.js';

describe('where a boolean mix is a blend', () => {
  blendBooleanMix();
  beforeEach(() => freshBackend());
  const x = () => sample({ shape: [9, 30] });

  it('such a mix does let NaN through', async () => {
    const code = 'void main() { float a = getAAtOutCoords(); setOutput(mix(a, NAN, a > 9.0)); }';
    expect((await customShader(x(), code).data()).every(Number.isNaN)).toBeTrue();
  });

  for (const [name, work] of Object.entries({
    maximum: () => tf.maximum(x(), 0.5),
    'a masked softmax': () =>
      tf.where(x().greater(-0.5), x(), tf.fill([9, 30], -Infinity)).softmax(),
    'a leaky layer': () =>
      tf.fused.matMul({ a: x(), b: x(), transposeB: true, activation: 'leakyrelu' }),
    'a padding with infinity': () =>
      x()
        .pad(
          [
            [2, 1],
            [0, 1],
          ],
          -Infinity,
        )
        .exp(),
  })) {
    it(`${name} is right`, async () => {
      await tfWarmup.warmup(() => {}, { cache: false });
      expectSame(await readAll(work()), await onCpu(() => readAll(work())), 1e-5);
    });
  }
});
