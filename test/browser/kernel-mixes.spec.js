import { freshBackend, isolateSpecs, onStock } from '../support/backend.js';
import { readChain, seeds } from '../support/chains.js';
import { readAll, sample } from '../support/corpus.js';
import { differs, expectSame } from '../support/expect.js';

const { warmup } = tfWarmup;
const of = (...shape) => sample({ shape }, shape.length);
const ints = (...values) => tf.tensor1d(values, 'int32');

/** Runs `work` on our shaders, none of which may fail to compile, and compares with stock TF.js. */
async function compare(work, extraFlags, tolerance = 1e-6) {
  const flags = { WEBGL_CPU_FORWARD: false, ...extraFlags };
  await freshBackend(flags);
  const { value, warnings } = await warmup(work, { cache: false });
  expect(warnings).toEqual([]);
  const differences = (await onStock(work, flags)).flatMap((wanted, i) => {
    const difference = wanted && differs(value[i].values, wanted.values, tolerance);
    return difference ? [`${wanted.words}: ${difference}`] : [];
  });
  expect(differences).toEqual([]);
}

const each = (cases) => () =>
  Promise.all(
    Object.entries(cases).map(async ([words, run]) => ({
      words,
      values: await readAll(tf.tidy(run)),
    })),
  );

describe('our shaders', () => {
  isolateSpecs();
  const { chains = 3 } = __karma__.config;

  for (const [index, [name, flags, tolerance]] of [
    ['float32', {}],
    ['float16', { WEBGL_FORCE_F16_TEXTURES: true }, 2e-3],
    ['small textures', { WEBGL_MAX_TEXTURE_SIZE: 64 }],
  ].entries()) {
    it(`match stock on ${chains} random chains in ${name}`, async () => {
      const all = seeds(chains, 1e5 * (index + 1));
      const work = () => Promise.all(all.map((seed) => readChain(seed, 3)));
      await compare(work, flags, tolerance);
    });
  }

  it('match stock on the kernels that the chains lack', async () => {
    const image = () => of(2, 7, 6, 5);
    await compare(
      each({
        argMax: () => of(9, 11, 7).argMax(1),
        cumsum: () => of(6, 7).cumsum(1),
        oneHot: () => tf.oneHot(ints(1, 6, 3), 7),
        gatherOutside: () => of(7, 6).log().gather(ints(6, 0)),
        gatherND: () => tf.gatherND(of(7, 6, 5), ints(6, 5, 0, 1).reshape([2, 2])),
        scatterND: () => tf.scatterND(ints(5, 1).reshape([2, 1]), of(2, 6), [7, 6]),
        where: () => tf.where(of(7, 6).greater(0), of(7, 6), of(6)),
        divide: () => of(7, 5).div(of(7, 1)).matMul(of(5, 3)),
        stridedSlice: () => tf.stridedSlice(of(9, 8), [1, 7], [8, 0], [2, -3]),
        mirrorPad: () =>
          tf.mirrorPad(
            of(6, 7),
            [
              [2, 1],
              [1, 3],
            ],
            'reflect',
          ),
        nearest: () => tf.image.resizeNearestNeighbor(image(), [11, 9]),
        crop: () => tf.image.cropAndResize(image(), [[0.1, 0.2, 0.8, 0.9]], [1], [5, 6]),
        flip: () => tf.image.flipLeftRight(image()),
        transposedConv: () =>
          tf.conv2dTranspose(image(), of(3, 3, 2, 5), [2, 14, 12, 2], 2, 'same'),
        channelsFirst: () => tf.conv2d(image(), of(2, 3, 7, 3), 1, 'same', 'NCHW'),
        paddedConv: () => tf.conv2d(image(), of(5, 2, 5, 3), [3, 2], 2),
        multiplier: () => tf.depthwiseConv2d(image(), of(3, 3, 5, 2), 1, 'valid'),
        depthToSpace: () => tf.depthToSpace(of(1, 5, 6, 8), 2),
        lrn: () => tf.localResponseNormalization(image()),
        batchedMatMul: () => tf.matMul(of(6, 5, 7), of(1, 5, 9), true),
        fft: () => tf.real(tf.spectral.fft(tf.complex(of(6), of(6)))),
        multinomial: () => tf.multinomial(of(7), 40, 5),
        gradient: () =>
          tf.grad((x) => tf.maxPool(tf.conv2d(x, of(2, 2, 5, 3), 1, 'same'), 2, 2, 'same'))(
            image(),
          ),
      }),
      {},
      1e-5,
    );
  });

  it('address every texel of a tensor too large for one division step', async () => {
    const work = () => readAll(tf.tidy(() => tf.range(0, 2.2e6).reshape([1100, 2000]).reverse(1)));
    const expected = await onStock(work, { WEBGL_PACK: false });
    expectSame((await warmup(work)).value, expected);
  });
});
