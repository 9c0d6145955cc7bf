// restore() at a random moment: in a warm-up, under a bridge, or with misses queued.
import { freshBackend, isolateSpecs, onCpu, onStock } from '../support/backend.js';
import { registerBackend } from '../support/backends.js';
import { seeds } from '../support/chains.js';
import { infer, random, readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { spy } from '../support/spy.js';
import { turns } from '../support/wait.js';

const { bridge, install, restore, stats, warmup } = tfWarmup;
const { browser, seeds: count = 2 } = __karma__.config;

/** Sides that are powers of two, whose textures we enlarge on llvmpipe. */
const makeTensors = () =>
  tf.tidy(() => {
    const x = sample({ shape: [16, 32] });
    const product = x.matMul(x, false, true);
    return [x, product, product.relu().sum(1), x.step(0.5), x.transpose().slice([2, 0])];
  });

const laterOps = (tensors) => readAll(tensors.map((x) => tf.tidy(() => x.mul(x).add(x))));

/** The functions that stand in front of a prototype's, on all that we could hook. */
function patches() {
  const backend = tf.backend();
  const wasm = tf.engine().registry.wasm;
  return [tf.engine(), backend, backend.gpgpu, backend.gpgpu?.gl, backend.device, wasm].flatMap(
    (object = {}) => Object.keys(object).filter((key) => typeof object[key] === 'function'),
  );
}

/** Follows the GL programs, framebuffers and vertex arrays that are made from now on and not deleted. */
function watchGlObjects() {
  const { prototype } = WebGL2RenderingContext;
  const alive = { count: 0 };
  const undo = ['Program', 'Framebuffer', 'VertexArray', 'Shader'].flatMap((kind) => [
    spy(prototype, `create${kind}`, () => alive.count++),
    spy(prototype, `delete${kind}`, ([object]) => (alive.count -= +!!object)),
  ]);
  return () => (undo.forEach((step) => step()), alive.count);
}

const STARTS = {
  'a warm-up': (model) => warmup(model, { shapeUniforms: true }),
  'a bridge': async (model) => (await bridge(model)).warmed,
  'queued misses': async () => install(),
};

for (const backend of browser === 'swiftshader' ? ['webgpu'] : ['webgl']) {
  describe(`restore on ${backend}`, () => {
    isolateSpecs();
    const fresh = async () =>
      expect(await freshBackend().then(() => tf.setBackend(backend))).toBeTrue();
    let expected;
    beforeAll(async () => {
      await Promise.all(['wasm', backend].map(registerBackend));
      await fresh();
      expected = await infer(convNet(), sample(CONV_INPUT));
    });

    for (const [index, [name, start]] of Object.entries(STARTS).entries()) {
      for (const seed of seeds(count, 100 * index + 10 * browser.length)) {
        it(`in ${name} keeps every value and leaves nothing, for seed ${seed}`, async () => {
          const next = random(seed);
          await fresh();
          const model = convNet();
          const before = [
            patches(),
            tf.memory().numTensors,
            !!tf.env().flags.WEBGL_USE_SHAPES_UNIFORMS,
          ];
          const countAlive = watchGlObjects();
          const outcome = start(model).then(
            () => 'ABORTED',
            ({ code, stack }) => code ?? stack,
          );
          await turns(1 + Math.floor(40 * next() ** 2));
          const tensors = makeTensors();
          const reading = tensors[2].data();
          await turns(Math.floor(40 * next() ** 2));
          await restore();

          expect([await outcome, countAlive(), stats().shaders]).toEqual(['ABORTED', 0, 'stock']);
          const { numTensors } = tf.memory();
          const flag = !!tf.env().flags.WEBGL_USE_SHAPES_UNIFORMS;
          expect([patches(), numTensors - tensors.length, flag]).toEqual(before);
          const later = await laterOps(tensors);
          const values = await Promise.all(tensors.map((x) => x.data()));
          expectSame(
            [...values, await reading],
            await onCpu(async () => [...(await readAll(makeTensors())), values[2]]),
            1e-4,
          );
          const copies = tensors.map(({ shape }, i) => tf.tensor(values[i], shape));
          expectSame(later, await laterOps(copies));
          expectSame(await infer(model, sample(CONV_INPUT)), expected);
        });
      }
    }
  });
}

describe('after restore', () => {
  isolateSpecs();

  it('a call starts afresh, and so does an install that did not wait', async () => {
    const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
    const model = convNet();
    const first = await warmup(model);
    await Promise.all([restore(), restore()]);
    expect((await warmup(model)).programs.compiled).toBe(first.programs.compiled);
    const restoring = restore();
    install();
    await restoring;
    expectSame(await infer(model, sample(CONV_INPUT)), expected);
    expect(stats().shaders).toBe('own');
  });
});
