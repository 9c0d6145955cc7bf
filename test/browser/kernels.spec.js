import { freshBackend, onStock } from '../support/backend.js';
import { blendBooleanMix } from '../support/blend.js';
import { seeds } from '../support/chains.js';
import { caseDiffers, casesOf, countDraws, FAMILIES, runCase } from '../support/differential.js';
import { stockResult } from '../support/references.js';
import { untilSpecialised, watchSpecialised } from '../support/tiers.js';
import { OLD_VERSIONS, useVersion } from '../support/versions.js';

const { warmup } = tfWarmup;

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
      const rounds = roundsOf(cases, family === 'slow' ? 1 : (wanted ?? 1));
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
    { title: 'small textures', flags: { WEBGL_MAX_TEXTURE_SIZE: 64 }, home: 'firefox' },
    {
      title: 'half floats',
      flags: { WEBGL_FORCE_F16_TEXTURES: true },
      tolerance: 2e-3,
      home: 'webkit',
    },
    { title: 'shape uniforms', flags: { WEBGL_USE_SHAPES_UNIFORMS: true }, home: 'firefox' },
    ...OLD_VERSIONS.map((version) => ({ title: version, version, home: browser })),
  ];
  for (const [index, { title, flags, tolerance, version, home }] of SETTINGS.entries()) {
    // Unless more seeds are asked for, each setting has one browser and a share of the cases.
    if (!wanted && browser !== home) continue;
    describe(`with ${title}`, () => {
      if (version) useVersion(version);
      for (const family of quick) {
        it(`match stock for ${family}`, async () => {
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
