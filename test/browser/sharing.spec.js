import { freshBackend, isolateSpecs, onCpu, onGl } from '../support/backend.js';
import { readChain, seeds } from '../support/chains.js';
import { CORPUS, load, readAll, sample } from '../support/corpus.js';
import { countRecognitions } from '../support/differential.js';
import { differs, expectSame } from '../support/expect.js';
import { convNet, denseNet } from '../support/models.js';
import { turns } from '../support/wait.js';

const { warmup } = tfWarmup;
const FLAG = 'WEBGL_USE_SHAPES_UNIFORMS';
/** Stock TF.js gets one of these chains wrong, so that the guard has something to mend. */
const [FIRST_SEED, CHAINS] = [45, 15];
const of = (...shape) => sample({ shape });
const guard = (genericShaders = false) => warmup(() => {}, { genericShaders, cache: false });

/** With shape uniforms on, stock TF.js gets the second of each pair wrong. */
const PAIRS = {
  matMul: [64, 40000].map((rows) => () => of(rows, 16).matMul(of(16, 8))),
  conv2d: [32, 256].map(
    (side) => () => tf.conv2d(of(1, side, side, 16), of(1, 1, 16, 8), 1, 'same'),
  ),
  'tile and reshape': [
    [1, 15, 25],
    [1, 25, 15],
  ].map((shape) => () => of(5, 25).tile([3, 1]).reshape(shape).relu()),
  'relu and tile': [1, 3].map((columns) => () => of(40000, columns).relu().tile([1, 2])),
  'tile and flatten': [
    [5, 25],
    [100, 300],
  ].map(
    (shape) => () =>
      of(...shape)
        .tile([3, 1])
        .flatten()
        .relu(),
  ),
};

const inTurn = async (pair) => [
  ...(await readAll(tf.tidy(pair[0]))),
  ...(await readAll(tf.tidy(pair[1]))),
];

/** The chains whose answers differ from the CPU backend's. */
async function wrongChains(count, prepare) {
  const wrong = [];
  for (const seed of seeds(count, FIRST_SEED)) {
    if ((seed - FIRST_SEED) % 500 === 0) {
      await freshBackend({ [FLAG]: true, WEBGL_MAX_TEXTURE_SIZE: 64, WEBGL_CPU_FORWARD: false });
      await prepare();
    }
    const actual = await readChain(seed);
    const expected = await onCpu(() => readChain(seed));
    const difference = actual && differs(actual.values, expected.values, 1e-3);
    if (difference) wrong.push(`${expected.words}: ${difference}`);
  }
  return wrong;
}

describe('shared programs', () => {
  isolateSpecs();

  for (const [name, pair] of Object.entries(PAIRS)) {
    it(`keeps ${name} right under the app's own shape uniforms`, async () => {
      const expected = await onCpu(() => inTurn(pair));
      for (const generic of [false, true]) {
        await freshBackend({ [FLAG]: true });
        await guard(generic);
        expectSame(await inTurn(pair), expected, 1e-4);
      }
    });
  }

  it('finds stock TF.js wrong on such a pair, which is why the guard exists', async () => {
    await freshBackend({ [FLAG]: true });
    const pair = PAIRS['tile and reshape'];
    expect(differs(await inTurn(pair), await onCpu(() => inTurn(pair)), 1e-4)).toBeDefined();
  });

  it('guards the flag on WebGL 1, and when a library sets it later', async () => {
    const pair = PAIRS['tile and reshape'];
    const expected = await onCpu(() => inTurn(pair));
    for (const version of [1, 2]) {
      await freshBackend({ WEBGL_VERSION: version });
      await guard();
      tf.env().set(FLAG, true);
      expectSame(await inTurn(pair), expected, 1e-4);
    }
  });

  for (const generic of [false, true]) {
    it(`leaves no slice offset in ${generic ? 'our' : "TF.js's"} shaders`, async () => {
      const onGpu = () => of(10, 30).tile([2, 1]);
      const pair = [
        () => onGpu().slice(5, 10).tile([1, 2]),
        () => onGpu().slice(0, 10).tile([1, 2]),
      ];
      const expected = await onCpu(() => inTurn(pair));
      await guard(generic);
      expectSame(await inTurn(pair), expected);
    });
  }

  const { chains = CHAINS } = __karma__.config;
  it(`matches the CPU on ${chains} random chains with shape uniforms on`, async () => {
    expect(await wrongChains(chains, () => guard())).toEqual([]);
  });

  it('fails such chains without the guard', async () => {
    expect((await wrongChains(CHAINS, () => {})).length).toBeGreaterThan(0);
  });

  it('forgets the oldest shapes past a bound, and links nothing for new ones', async () => {
    await guard(true);
    const built = countRecognitions();
    const linked = onGl('linkProgram');
    const isNew = (index) => {
      const before = built.count;
      tf.tidy(() => void of(130 + (index % 70), 1 + Math.floor(index / 70)).clipByValue(0, 1));
      return built.count > before;
    };
    expect(seeds(4200).every(isNew)).toBeTrue();
    expect([isNew(4199), isNew(0)]).toEqual([false, true]);
    expect(linked.calls.count()).toBeLessThanOrEqual(2);
  });
});

describe('shapeUniforms', () => {
  isolateSpecs();
  const shapes = [
    [1, 9, 9, 3],
    [1, 12, 10, 3],
  ];
  const flagsAfter = async (options) =>
    (await warmup(convNet([null, null, 3]), { shapes, ...options })).flags;

  it("'auto' links under half of what false does, for ESRGAN at three sizes", async () => {
    const linked = async (shapeUniforms) => {
      await freshBackend();
      const sizes = [8, 11, 14].map((side) => [1, side, side, 3]);
      return (
        await warmup(await load(CORPUS.esrgan), { shapes: sizes, shapeUniforms, cache: false })
      ).programs.compiled;
    };
    expect(await linked('auto')).toBeLessThan((await linked(false)) / 2);
  });

  it("'auto' sets TF.js's flag only for several shapes, without our shaders, on a fresh backend", async () => {
    expect(await flagsAfter({})).toEqual({});
    await freshBackend();
    expect(await flagsAfter({ genericShaders: false, shapes: [shapes[0]] })).toEqual({});
    delete tf.env().flags[FLAG];
    expect(await flagsAfter({ genericShaders: false })).toEqual({});
    await freshBackend();
    expect(await flagsAfter({ genericShaders: false })).toEqual({
      [FLAG]: { value: true, reason: jasmine.stringContaining('several shapes') },
    });
  });

  it("keeps the app's own setting", async () => {
    await freshBackend({ [FLAG]: false });
    expect(await flagsAfter({ genericShaders: false })).toEqual({});
    await freshBackend({ [FLAG]: true });
    await warmup(denseNet(), { shapeUniforms: false });
    expect(tf.env().get(FLAG)).toBeTrue();
  });

  it('sets no flag that this TF.js lacks, and waits for a backend that is still starting', async () => {
    const { flagRegistry, flags } = tf.env();
    const { [FLAG]: entry } = flagRegistry;
    delete flagRegistry[FLAG];
    flags[FLAG] = false;
    const { factory } = tf.engine().registryFactory.webgl;
    tf.removeBackend('webgl');
    tf.registerBackend('webgl', () => turns().then(factory));
    void tf.setBackend('webgl');
    const report = await warmup(() => readAll(of(200).sin()), { shapeUniforms: true }).finally(
      () => (flagRegistry[FLAG] = entry),
    );
    expect([report.backend, report.flags, report.programs.compiled]).toEqual(['webgl', {}, 2]);
  });

  it('true sets the flag', async () => {
    expect((await flagsAfter({ shapeUniforms: true }))[FLAG].value).toBeTrue();
    expect(tf.env().get(FLAG)).toBeTrue();
  });
});
