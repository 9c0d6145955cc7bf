import { freshBackend, onStock, rewriteShaders } from '../support/backend.js';
import { blendBooleanMix } from '../support/blend.js';
import { seeds } from '../support/chains.js';
import { readAll } from '../support/corpus.js';
import { caseDiffers, casesOf, countDraws, FAMILIES, runCase } from '../support/differential.js';
import { FAMILY_OPS } from '../support/family-ops.js';
import { stockResult } from '../support/references.js';
import { countPrograms } from '../support/spy.js';
import { watchSpecialised } from '../support/tiers.js';
import { OLD_VERSIONS, useVersion } from '../support/versions.js';
import { whileTimePasses } from '../support/wait.js';

const { warmup } = tfWarmup;

async function runAll(rounds, counts) {
  const results = [];
  for (const { subject, round, isWild } of rounds) {
    results.push(await runCase(subject, round, counts, isWild));
  }
  return results;
}

const nameOf = ({ subject, round, isWild }) =>
  `${subject.name}, ${isWild ? 'wild ' : ''}round ${round}`;

/** Runs a tame round and its wild twin on specialised programs. */
async function compareTiers(twins, general) {
  const { specialised } = await warmup(() => runAll(twins.slice(0, 1)), { cache: false });
  await whileTimePasses(specialised);
  const seen = watchSpecialised();
  for (const [index, twin] of twins.entries()) {
    seen.specialised = 0;
    const [result] = await runAll([twin]);
    const difference = caseDiffers(result, general[index], 0);
    if (difference) fail(`${nameOf(twin)}, specialised: ${difference}`);
    if (result.error || !general[index].isOurs) continue;
    expect(seen.specialised).withContext(nameOf(twin)).toBeGreaterThan(0);
  }
}

/** The same rounds, tame and wild, on our two tiers and on stock's shaders. Gives ours, with the case of each. */
async function compareRounds(title, tame, settings = {}, leastTolerance = 0) {
  const flags = { WEBGL_CPU_FORWARD: false, ...settings };
  const wild = tame.map((round) => ({ ...round, isWild: true }));
  const rounds = [...tame, ...wild];

  await freshBackend(flags);
  await warmup(() => tf.scalar(0).dispose(), { cache: false });
  const counts = countDraws();
  const seen = watchSpecialised();
  const { value, warnings } = await warmup(() => runAll(tame, counts), { cache: false });
  const again = await countPrograms(() => runAll(wild, counts));
  expect([warnings, again.programs, seen.specialised]).toEqual([[], 0, 0]);
  const actual = [...value, ...again.value];
  for (const i of tame.keys()) await compareTiers([tame[i], wild[i]], [value[i], again.value[i]]);
  expect(tfWarmup.stats().warnings).not.toContain('SHADER_MISMATCH');

  const differences = (expected) =>
    rounds.flatMap((round, i) => {
      const tolerance = Math.max(round.subject.tolerance ?? 0, leastTolerance);
      const difference = caseDiffers(actual[i], expected[i], tolerance);
      return difference ? [`${nameOf(round)}: ${difference}`] : [];
    });
  const stock = () => onStock(() => runAll(rounds), flags);
  const agrees = (shared) => shared.length === rounds.length && !differences(shared).length;
  // The values of the slow cases are too many to pass between browsers.
  const expected = await (title === 'slow' ? stock() : stockResult(title, stock, agrees));
  for (const difference of differences(expected)) fail(difference);
  return rounds.map(({ subject }, i) => ({ subject, ...actual[i] }));
}

/** Old versions test for NaN by comparisons, which a compiler may fold away. Stock's text is to do what it says. */
const mendIsNan = () =>
  void rewriteShaders((text) =>
    text.replace('(val > 0.0 || val < 0.0) ? false : val != 0.0', 'isnan(val)'),
  );

/** WebKit calls every driver an Apple GPU, where a family's cases would pass the cap on specialised programs. */
function hideApple() {
  const { prototype } = WebGL2RenderingContext;
  const { getParameter } = prototype;
  const UNMASKED_RENDERER = 0x9246;
  spyOn(prototype, 'getParameter').and.callFake(function (name) {
    return name === UNMASKED_RENDERER ? 'A GPU' : getParameter.call(this, name);
  });
}

describe('kernels', () => {
  const { seeds: wanted, slow, browser } = __karma__.config;
  if (browser === 'swiftshader') blendBooleanMix();
  if (browser === 'webkit') beforeEach(hideApple);
  const quick = FAMILIES.filter((family) => family !== 'slow');
  const roundsOf = (cases, count, first) =>
    seeds(count, first).flatMap((round) =>
      cases.map((subject) => ({ subject, round, isWild: false })),
    );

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

  it('have a specialised program for every family of shader', async () => {
    await freshBackend({ WEBGL_CPU_FORWARD: false, TOPK_LAST_DIM_CPU_HANDOFF_SIZE_THRESHOLD: 0 });
    const runEach = () => readAll(tf.tidy(() => Object.values(FAMILY_OPS).flatMap((op) => op())));
    await whileTimePasses((await warmup(runEach, { cache: false })).specialised);
    const seen = watchSpecialised();
    await runEach();
    expect([...seen.families].sort()).toEqual(Object.keys(FAMILY_OPS));
  });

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
      if (version) beforeEach(mendIsNan);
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
