// Corners of our shaders' arithmetic, each with the value that is right.
import { freshBackend, onGl } from '../support/backend.js';
import { readAll, sample } from '../support/corpus.js';
import { casesOf, countDraws, FAMILIES, runCase } from '../support/differential.js';
import { expectSame } from '../support/expect.js';
import { poisoned, unusedLanes } from '../support/lanes.js';

const warm = (work) => tfWarmup.warmup(() => tf.tidy(() => void work()), { cache: false });
const all = (value, shape) =>
  tf.tensor(new Float32Array(tf.util.sizeFromShape(shape)).fill(value), shape);

async function expectAll(work, value) {
  const [values] = await readAll(tf.tidy(work));
  expectSame(values, new Float32Array(values.length).fill(value), 1e-4);
}

describe('unused lanes', () => {
  beforeEach(() => freshBackend());
  const gram = (y) => tf.matMul(y, y, true, false);

  for (const second of [[24], [1], [1, 72, 72, 24]]) {
    it(`stay out of a product after a subtraction, warmed with [${second}]`, async () => {
      await warm(() => all(1, [1, 72, 72, 24]).sub(all(1, second)));
      await expectAll(() => gram(all(1, [1, 144]).sub(all(3, [1, 144]))), 4);
      await expectAll(() => gram(all(1, [1, 144]).sub(3)), 4);
    });
  }

  it('stay out of a product after a bias', async () => {
    await warm(() => {});
    const [a, b, bias] = [all(1, [1, 6]), all(1, [6, 144]), all(3, [1, 144])];
    await expectAll(() => gram(tf.fused.matMul({ a, b, bias })), 81);
  });

  it('stay out of a product after a logarithm, where stock lets them in', async () => {
    await warm(() => {});
    await expectAll(() => gram(all(Math.E, [1, 144]).log()), 1);
  });

  it('stay out of a product, whoever filled them', async () => {
    await warm(() => {});
    await expectAll(() => gram(poisoned(all(2, [3, 145]), NaN)), 12);
  });

  it('hold zero after each shader of ours', async () => {
    await freshBackend({ WEBGL_CPU_FORWARD: false });
    await warm(() => {});
    const counts = countDraws();
    // For an odd width, a pointwise convolution has a column too many drawn, and then relabels the result.
    const drawn = spyOn(tf.backend(), 'runWebGLProgram').and.callThrough();
    const isRelabelled = ({ dataId }) =>
      drawn.calls
        .all()
        .some(
          ({ returnValue: it }) =>
            it?.dataId === dataId && `${it.shape}` !== `${tf.backend().texData.get(dataId).shape}`,
        );
    let checked = 0;
    for (const family of FAMILIES.filter((name) => name !== 'slow')) {
      for (const { name, run } of await casesOf(family)) {
        const checking = (draw) => {
          const outputs = [run(draw)].flat();
          const ours = counts.stock ? [] : outputs.filter((it) => !isRelabelled(it));
          const lanes = ours.flatMap(unusedLanes);
          drawn.calls.reset();
          expect(lanes.filter((value) => value !== 0))
            .withContext(name)
            .toEqual([]);
          checked += lanes.length;
          return outputs;
        };
        for (const round of [1, 3]) {
          expect((await runCase({ name, run: checking }, round, counts)).error).toBeUndefined();
        }
      }
    }
    expect(checked).toBeGreaterThan(1000);
  });
});

describe('a mean', () => {
  it('overflows only if its result does', async () => {
    await freshBackend();
    await warm(() => {});
    await expectAll(() => tf.fill([3, 30000], 2e37).mean(1), 2e37);
    await expectAll(() => all(5e37, [150, 9]).mean(1), 5e37);
    await expectAll(() => tf.fill([3, 30000], 3e38).mean(1), 3e38);
  });
});

describe('isnan, which turns fast maths off on Metal and Direct3D,', () => {
  it('is in no product, convolution or sum', async () => {
    await freshBackend();
    const sources = onGl('shaderSource');
    const [x, bias] = [sample({ shape: [1, 9, 9, 4] }), sample({ shape: [4] })];
    const conv = { x, bias, strides: 1, pad: 'same' };
    await warm(() => [
      tf.fused.conv2d({ ...conv, filter: sample({ shape: [3, 3, 4, 4] }) }),
      tf.fused.depthwiseConv2d({ ...conv, filter: sample({ shape: [3, 3, 4, 1] }) }),
      x.add(bias).sum(-1),
    ]);
    const texts = sources.calls.allArgs().map(([, text]) => text);
    expect(texts.length).toBeGreaterThan(4);
    expect(texts.filter((text) => text.includes('isnan')).length).toBe(0);
  });
});
