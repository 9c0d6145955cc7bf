import { freshBackend, isolateSpecs, onStock } from '../support/backend.js';
import { blendBooleanMix } from '../support/blend.js';
import { readChain, seeds } from '../support/chains.js';
import { readAll, sample } from '../support/corpus.js';
import { caseDiffers, casesOf, countDraws, FAMILIES, runCase } from '../support/differential.js';
import { differs, expectSame } from '../support/expect.js';
import { stockResult } from '../support/references.js';
import { untilSpecialised, watchSpecialised } from '../support/tiers.js';
import { OLD_VERSIONS, useVersion } from '../support/versions.js';

const { warmup } = tfWarmup;
const of = (...shape) => sample({ shape }, shape.length);
const ints = (...values) => tf.tensor1d(values, 'int32');

/** Runs `work` on our shaders, none of which may fail to compile, and compares with stock TF.js. */
async function compare(name, work, extraFlags, tolerance = 1e-6) {
  const flags = { WEBGL_CPU_FORWARD: false, ...extraFlags };
  await freshBackend(flags);
  const { value, warnings } = await warmup(work, { cache: false });
  expect(warnings).toEqual([]);
  const differences = (expected) =>
    expected.flatMap((wanted, i) => {
      const difference = wanted && differs(value[i].values, wanted.values, tolerance);
      return difference ? [`${wanted.words}: ${difference}`] : [];
    });
  const agrees = (shared) => !differences(shared).length;
  expect(differences(await stockResult(name, () => onStock(work, flags), agrees))).toEqual([]);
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
  const { chains = 5 } = __karma__.config;

  for (const [index, [name, flags, tolerance]] of [
    ['float32', {}],
    ['float16', { WEBGL_FORCE_F16_TEXTURES: true }, 2e-3],
    ['small textures', { WEBGL_MAX_TEXTURE_SIZE: 64 }],
  ].entries()) {
    it(`match stock on ${chains} random chains in ${name}`, async () => {
      const all = seeds(chains, 1e5 * (index + 1));
      const work = () => Promise.all(all.map((seed) => readChain(seed, 3)));
      await compare(`chains in ${name}`, work, flags, tolerance);
    });
  }

  it('match stock on the kernels that the chains lack', async () => {
    const image = () => of(2, 7, 6, 5);
    await compare(
      'other kernels',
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

/** Specialising costs as many programs as stock needs, so unless more seeds are asked for, a share is. */
async function compareTiers(rounds, general) {
  const { seeds: wanted, browser } = __karma__.config;
  const share = ['chromium', 'firefox', 'webkit', 'swiftshader'].indexOf(browser);
  const seen = watchSpecialised();
  for (const [index, { subject, round }] of rounds.entries()) {
    if (!wanted && index % 8 !== (2 * share + rounds.length) % 8) continue;
    const { isOurs } = general[index];
    const result = await untilSpecialised(() => runCase(subject, round), seen, false);
    const difference = caseDiffers(result, general[index], 0);
    if (difference) fail(`${subject.name}, round ${round}, specialised: ${difference}`);
    if (isOurs) expect(seen.specialised).toBeGreaterThan(0);
  }
}

/** The same rounds on our shaders and on stock's. Gives ours, with the case of each. */
async function compareRounds(title, rounds, settings = {}, leastTolerance = 0) {
  const flags = { WEBGL_CPU_FORWARD: false, ...settings };
  const runAll = async (list, counts) => {
    const results = [];
    for (const { subject, round } of list) results.push(await runCase(subject, round, counts));
    return results;
  };

  await freshBackend(flags);
  await warmup(() => tf.scalar(0).dispose(), { cache: false });
  const counts = countDraws();
  const { value: actual, warnings } = await warmup(() => runAll(rounds, counts), { cache: false });
  expect(warnings).toEqual([]);
  await compareTiers(rounds, actual);

  const differences = (expected) =>
    rounds.flatMap(({ subject: { name, tolerance = 0 }, round }, i) => {
      const difference = caseDiffers(actual[i], expected[i], Math.max(tolerance, leastTolerance));
      return difference ? [`${name}, round ${round}: ${difference}`] : [];
    });
  const stock = () => onStock(() => runAll(rounds), flags);
  const agrees = (shared) => !differences(shared).length;
  // The values of the slow cases are too many to pass between browsers.
  const expected = await (title === 'slow' ? stock() : stockResult(title, stock, agrees));
  for (const difference of differences(expected)) fail(difference);
  return rounds.map(({ subject }, i) => ({ subject, ...actual[i] }));
}

describe('kernels', () => {
  const { seeds: wanted, slow, browser } = __karma__.config;
  if (browser === 'swiftshader') blendBooleanMix();
  const quick = FAMILIES.filter((family) => family !== 'slow');
  const roundsOf = (cases, count, first) =>
    seeds(count, first).flatMap((round) => cases.map((subject) => ({ subject, round })));

  for (const family of slow ? FAMILIES : quick) {
    it(`give stock's bits for ${family}`, async () => {
      const cases = await casesOf(family);
      const rounds = roundsOf(cases, family === 'slow' ? 1 : (wanted ?? 2));
      const results = await compareRounds(family, rounds);
      for (const subject of cases) {
        const own = results.filter((result) => result.subject === subject);
        expect(own.flatMap(({ error }) => error ?? []))
          .withContext(subject.name)
          .toEqual([]);
        expect(own.some(({ isOurs }) => isOurs))
          .withContext(`whether a shader of ours drew ${subject.name}`)
          .toBe(true);
      }
    });
  }

  const SHARES = 5;
  const SETTINGS = [
    { title: 'small textures', flags: { WEBGL_MAX_TEXTURE_SIZE: 64 } },
    { title: 'half floats', flags: { WEBGL_FORCE_F16_TEXTURES: true }, tolerance: 2e-3 },
    { title: 'shape uniforms', flags: { WEBGL_USE_SHAPES_UNIFORMS: true } },
    ...OLD_VERSIONS.map((version) => ({ title: version, version })),
  ];
  for (const [index, { title, flags, tolerance, version }] of SETTINGS.entries()) {
    describe(`with ${title}`, () => {
      if (version) useVersion(version);
      for (const family of quick) {
        it(`match stock for ${family}`, async () => {
          // Unless more seeds are asked for, the settings share the cases out between them.
          const cases = (await casesOf(family)).filter(
            (_, i, all) => wanted || i % SHARES === index % all.length,
          );
          const rounds = roundsOf(cases, wanted ?? 1, 1000 * (index + 1));
          const results = await compareRounds(`${family} with ${title}`, rounds, flags, tolerance);
          expect(results.some(({ isOurs }) => isOurs))
            .withContext('whether a shader of ours drew')
            .toBe(true);
        });
      }
    });
  }
});
