// Where our shaders meet the app's, TF.js's and the driver's. Their values are in kernels.spec.js.
import { freshBackend, gl, isolateSpecs, onGl, onStock, spoilShaders } from '../support/backend.js';
import { seeds } from '../support/chains.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { countRecognitions } from '../support/differential.js';
import { codesOf, expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, customShader } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { describeOnEachVersion } from '../support/versions.js';

const { warmup, prewarm, exportManifest } = tfWarmup;
const ON_GPU = { WEBGL_CPU_FORWARD: false };
const OURS = /\/\/ tfjs-warmup/;
const of = (...shape) => sample({ shape });
const read = (work) => readAll(tf.tidy(work));

/** Runs `work` within a warm-up and after it, and gives what stock TF.js gives both times. */
async function likeStock(work, flags = ON_GPU) {
  const expected = await onStock(() => read(work), flags);
  expectSame((await warmup(() => read(work), { cache: false })).value, expected);
  expectSame(await read(work), expected);
  return expected.map((values) => [...values]);
}

describeOnEachVersion("an app's own shader", () => {
  it("reads past the end of a row as TF.js's samplers do", async () => {
    const code = 'void main() { ivec2 c = getOutputCoords(); setOutput(getA(c.x, c.y + 1)); }';
    const values = await likeStock(() => customShader(tf.tensor([1, 2, 3, 4, 5, 6], [2, 3]), code));
    expect(values).toEqual([[2, 3, 3, 5, 6, 6]]);
  });

  it('keeps its integer division and its constants', async () => {
    const code = `const int TAPS = 6; float weights[TAPS];
      void main() { int index = int(getAAtOutCoords()); int r = index / 3; setOutput(float(r)); }`;
    const values = await likeStock(() => customShader(tf.tensor([-3, 12582911]), code));
    expect(values).toEqual([[-1, 4194303]]);
  });

  it("finds TF.js's sides in a packed texture that a kernel of ours wrote", async () => {
    const code = `void main() {
      setOutput(texture(A, resultUV.yx) + vec4(textureSize(A, 0), gl_FragCoord.xy));
    }`;
    const packed = { packedInputs: true, packedOutput: true };
    await likeStock(() => customShader(of(16, 32).relu(), code, packed));
  });

  /** What an app sees that draws a texture over a target of its own: each texel, and the sides. */
  function sampled(getTexture) {
    const context = gl();
    const program = context.createProgram();
    for (const [type, code] of [
      [
        context.VERTEX_SHADER,
        'void main() { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 16.; }',
      ],
      [
        context.FRAGMENT_SHADER,
        `precision highp float; uniform highp sampler2D x; out vec4 color;
        void main() { color = texture(x, gl_FragCoord.xy / 8.) + vec4(textureSize(x, 0), 0, 0); }`,
      ],
    ]) {
      const shader = context.createShader(type);
      context.shaderSource(shader, `#version 300 es\n${code}`);
      context.compileShader(shader);
      context.attachShader(program, shader);
    }
    context.linkProgram(program);
    const { FRAMEBUFFER, TEXTURE_2D, COLOR_ATTACHMENT0 } = context;
    const target = context.createTexture();
    context.activeTexture(context.TEXTURE0);
    context.bindTexture(TEXTURE_2D, target);
    context.texStorage2D(TEXTURE_2D, 1, context.RGBA32F, 8, 8);
    context.bindFramebuffer(FRAMEBUFFER, context.createFramebuffer());
    context.framebufferTexture2D(FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, target, 0);
    const texture = getTexture();
    context.activeTexture(context.TEXTURE0);
    context.bindTexture(TEXTURE_2D, texture);
    context.useProgram(program);
    context.viewport(0, 0, 8, 8);
    context.scissor(0, 0, 8, 8);
    context.drawArrays(context.POINTS, 0, 1);
    const texels = new Float32Array(256);
    context.readPixels(0, 0, 8, 8, context.RGBA, context.FLOAT, texels);
    return texels;
  }

  it('samples the textures of getTexture() and dataToGPU() as it does on stock', async () => {
    const work = async () => {
      const y = of(16, 16).relu();
      await y.clone().add(1).data();
      const seen = [sampled(() => tf.backend().getTexture(y.dataId))];
      const texture = y.dataToGPU?.().texture;
      if (texture) seen.push(sampled(() => texture));
      return [...seen, await y.add(1).data()];
    };
    const expected = await onStock(work, ON_GPU);
    expect(new Set(expected[0]).size).toBeGreaterThan(50);
    expectSame((await warmup(work, { cache: false })).value, expected);
    expectSame(await work(), expected);
  });
});

describe('at the edges of our shaders', () => {
  isolateSpecs();

  it('a broadcast past 2^24 values ends on the right one', async () => {
    const corner = () =>
      tf
        .range(0, 4097)
        .add(tf.zeros([4097, 1]))
        .slice([4096, 4094]);
    expectSame((await warmup(() => read(corner))).value, [[4094, 4095, 4096]]);
  });

  it("a convolution's gradient sums over more turns than a driver's loop allows", async () => {
    const loss = (w) => tf.conv2d(tf.ones([512, 12, 12, 1]), w, 1, 'valid');
    expect(await likeStock(() => tf.grad(loss)(tf.ones([1, 1, 1, 1])))).toEqual([[73728]]);
  });

  it('gather gives zeros for an index outside the tensor', async () => {
    const values = await likeStock(() => tf.tensor([1, 2, 3, NaN, 5, 6], [2, 3]).gather([3], 1));
    expect(values).toEqual([[0, 0]]);
  });

  for (const genericShaders of [true, false]) {
    it(`a customTexShape spoils no later read, with genericShaders ${genericShaders}`, async () => {
      const expected = await onStock(() => read(() => of(16, 16).add(1)));
      await warmup(() => {}, { shapeUniforms: true, genericShaders });
      const x = of(16, 16);
      const { tensorRef } = x.add(1).dataToGPU({ customTexShape: [16, 16] });
      tensorRef.dispose();
      expectSame(await read(() => x.add(1)), expected);
    });
  }

  it('60 ops at 50 shapes are each recognised once', async () => {
    await warmup(() => {});
    const recognitions = countRecognitions();
    const inputs = seeds(50, 130).map((size) => of(size));
    const runAll = () => {
      for (const x of inputs) {
        for (const limit of seeds(60, 1)) x.clipByValue(-limit, limit).dispose();
      }
    };
    runAll();
    expect(recognitions.count).toBeGreaterThanOrEqual(50);
    recognitions.count = 0;
    expect([(await countPrograms(runAll)).programs, recognitions.count]).toEqual([0, 0]);
  });

  it("genericShaders: false gives a new op TF.js's text and layout after true", async () => {
    const layoutOf = () => {
      const y = of(32, 16).sigmoid();
      const { texShape, isPacked } = tf.backend().texData.get(y.dataId);
      return { texShape, isPacked };
    };
    const expected = await onStock(layoutOf);
    await warmup(() => read(() => of(32, 16).relu()));
    const sources = onGl('shaderSource');
    expect((await warmup(layoutOf, { genericShaders: false })).value).toEqual(expected);
    expect(sources.calls.allArgs().map(([, text]) => OURS.test(text))).toEqual([false]);
  });
});

describeOnEachVersion('where the driver refuses our shaders', () => {
  isolateSpecs();
  const key = 'refused';
  const answers = (model = convNet()) => infer(model, sample(CONV_INPUT));

  it("a model gets TF.js's, and the next visit replays those", async () => {
    const expected = await onStock(answers);
    const model = convNet();
    spoilShaders(OURS);
    expect(new Set(codesOf(await warmup(model, { key })))).toEqual(
      new Set(['GENERIC_SHADER_FAILED']),
    );
    const first = await countPrograms(() => answers(model));
    expectSame(first.value, expected);
    expect(first.programs).toBe(0);

    await freshBackend();
    expect((await prewarm({ key })).warnings).toEqual([]);
    const sources = WebGL2RenderingContext.prototype.shaderSource.calls;
    sources.reset();
    expectSame(await answers(), expected);
    expect(sources.allArgs().filter(([, text]) => !OURS.test(text))).toEqual([]);
  });

  it("a function's result is right, though its tensors are gone by then", async () => {
    const work = () => read(() => of(15, 20).matMul(of(20, 9)).relu().transpose().reshape([-1]));
    const expected = await onStock(work);
    spoilShaders(OURS);
    const report = await warmup(work);
    expectSame(report.value, expected);
    expect(codesOf(report)).toContain('GENERIC_SHADER_FAILED');
  });

  it('a later miss is right, and only what worked is stored', async () => {
    const work = () => read(() => of(15, 20).matMul(of(20, 9)));
    const expected = await onStock(work);
    spoilShaders(OURS);
    await warmup(() => {}, { key });
    expectSame(await work(), expected);
    const { programs } = await exportManifest(key);
    expect(programs.map(({ source }) => OURS.test(source))).toEqual([false, false]);
  });
});
