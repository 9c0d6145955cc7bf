import {
  expectFreed,
  gl,
  inUse,
  isContextHooked,
  isolateSpecs,
  onCpu,
  onGl,
  onStock,
} from '../support/backend.js';
import { readChain, runChain, seeds } from '../support/chains.js';
import { infer, random, readAll, sample } from '../support/corpus.js';
import { codesOf, differs, expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, DENSE_INPUT, denseNet, lambda, stack } from '../support/models.js';
import { countPrograms, sleep } from '../support/spy.js';
import { describeOnEachVersion } from '../support/versions.js';
import { skippableClock, turns, until } from '../support/wait.js';

const { warmup } = tfWarmup;
const x = (seed) => sample({ shape: [20, 30] }, seed);

function paint(canvas, colour) {
  const context = Object.assign(canvas, { width: 13, height: 11 }).getContext('2d');
  context.fillStyle = colour;
  context.fillRect(0, 0, 13, 11);
  context.fillStyle = 'rgba(9, 200, 77, 0.5)';
  context.clearRect(0, 0, 5, 5);
  context.fillRect(2, 3, 6, 4);
  return canvas;
}

async function imageOf(colour) {
  const image = new Image();
  image.src = paint(document.createElement('canvas'), colour).toDataURL();
  await image.decode();
  return image;
}

/** A model with a program of its own in each of many layers, and no matrix product. */
const manyPrograms = () =>
  stack(
    ...seeds(30).map((i) =>
      lambda(
        (y) =>
          y.pad([
            [0, 0],
            [0, 1],
          ]),
        i ? {} : { inputShape: [200] },
      ),
    ),
  );

/** A texture that holds a tensor's 600 values in order, four to a texel. */
function textureOf(tensor) {
  if (tensor.dataToGPU) {
    return { ...tensor.dataToGPU({ customTexShape: [10, 15] }), width: 15, height: 10 };
  }
  // Before `dataToGPU`, apps asked the backend to lay the values out, and took that texture.
  const backend = tf.backend();
  const { dataId } = backend.decode(tensor.dataId);
  const [height, width] = tf.util.sizeToSquarishShape(tensor.size / 4);
  return { texture: backend.getTexture(dataId), width, height };
}

describeOnEachVersion('the queue', () => {
  isolateSpecs();

  it('uses pixels and values as they were at the call', async () => {
    const work = async () => {
      const canvas = document.createElement('canvas');
      const images = [await imageOf('red'), await imageOf('blue')];
      const bitmap = await createImageBitmap(images[0]);
      const data = paint(canvas, 'olive').getContext('2d').getImageData(0, 0, 13, 11);
      const [few, many] = [new Float32Array([1, 2, 3]), new Float32Array(200).fill(2)];
      const tensors = [
        x().sin(),
        ...[...images, bitmap, data, canvas].map((source) => tf.browser.fromPixels(source, 4)),
        tf.browser.fromPixels(paint(canvas, 'teal')),
        tf.mod(sample({ shape: [70, 3] }), tf.tensor(few)),
        tf.where(tf.tensor(few).greater(1), tf.tensor(few), sample({ shape: [70, 3] })),
        tf.tensor(many).cos(),
      ];
      bitmap.close();
      paint(canvas, 'black');
      for (const values of [few, many, data.data]) values.fill(0);
      return readAll(tensors);
    };
    const expected = await onStock(work);
    const report = await warmup(work);
    expectSame(report.value, expected);
    expect(report.warnings).toEqual([]);
  });

  it('settles a read that is pending at the end, and keeps a captured GL method working', async () => {
    const expected = await onCpu(() => readAll(x().tanh()));
    const controller = new AbortController();
    let read, createTexture;
    const call = warmup(
      () => {
        createTexture = gl().createTexture.bind(gl());
        read = readAll(x().tanh());
        controller.abort();
      },
      { signal: controller.signal },
    );
    await expectAsync(call).toBeRejected();
    expectSame(await read, expected, 1e-5);
    expect(createTexture()).toBeInstanceOf(WebGLTexture);
  });

  it('serves overlapping warm-ups, of one model too', async () => {
    const expected = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
    const [conv, dense] = [convNet(), denseNet()];
    await Promise.all([warmup(conv), warmup(dense), warmup(conv), warmup(() => x().exp())]);
    const first = await countPrograms(() => infer(conv, sample(CONV_INPUT)));
    expectSame(first.value, expected);
    expect(first.programs).toBe(0);
    expect(isContextHooked()).toBeFalse();
  });

  it('ends under a render loop, with no fence for its warm draws', async () => {
    const frame = () => tf.tidy(() => seeds(40).reduce((y) => y.add(y).tanh(), x()));
    const { value: expected } = await warmup(() => readAll(frame()));
    const model = convNet();
    const fences = onGl('fenceSync');
    const warming = warmup(model);
    let last = frame();
    const loop = setInterval(() => (last.dispose(), (last = frame())), 16);
    const report = await warming;
    clearInterval(loop);
    expect(fences.calls.count()).toBeLessThan(3 * report.programs.compiled + 10);
    expectSame(await readAll(last), expected);
  });

  it('makes a serving model wait for a few programs, not for the whole warm-up', async () => {
    // A warm-up runs further ahead with cheap builds or many cores. This machine seems to have neither.
    const skip = skippableClock();
    onGl('fenceSync', () => skip(100));
    spyOnProperty(Navigator.prototype, 'hardwareConcurrency').and.returnValue(2);
    const serving = denseNet();
    await warmup(serving);
    const expected = await infer(serving, sample(DENSE_INPUT));
    const big = manyPrograms();
    let done = false;
    const warming = warmup(big, { genericShaders: false }).finally(() => (done = true));
    const waits = [];
    while (!done) {
      const { value, programs } = await countPrograms(() => infer(serving, sample(DENSE_INPUT)));
      expectSame(value, expected);
      waits.push(programs);
      await turns();
    }
    const report = await warming;
    // A warm-up runs seven programs ahead of the GPU, and links up to three more during the last.
    expect(Math.max(...waits)).toBeLessThanOrEqual(10);
    expect(report.programs.compiled).toBeGreaterThan(28);
    expect(report.ops.some(({ kernel }) => kernel === '_FusedMatMul')).toBeFalse();
  });

  it('asks GL nothing about a program before a fence has passed after its link', async () => {
    const { prototype } = WebGL2RenderingContext;
    const { clientWaitSync } = prototype;
    const unfenced = new Set();
    let covered = [];
    const early = [];
    onGl('linkProgram', (program) => unfenced.add(program));
    onGl('fenceSync', () => (covered = [...unfenced]));
    spyOn(prototype, 'clientWaitSync').and.callFake(function (...args) {
      const status = clientWaitSync.apply(this, args);
      if (status !== this.TIMEOUT_EXPIRED) for (const program of covered) unfenced.delete(program);
      return status;
    });
    for (const name of [
      'getProgramParameter',
      'getUniformLocation',
      'getAttribLocation',
      'useProgram',
    ]) {
      onGl(name, (program) => unfenced.has(program) && early.push(name));
    }
    const blocking = ['getShaderParameter', 'finish', 'getError', 'bindAttribLocation'].map(
      (name) => onGl(name),
    );
    const report = await warmup(convNet());
    expect(report.programs.compiled).toBeGreaterThan(2);
    expect(early).toEqual([]);
    for (const method of blocking) expect(method).not.toHaveBeenCalled();
  });

  it("runs first when the app draws on the context or takes a tensor's texture", async () => {
    const expected = await onCpu(() => readAll(x().sin()));
    const draws = ['drawArrays', 'drawElements'].map((name) => onGl(name));
    const { value } = await warmup(async () => {
      const context = gl();
      const pending = x().cos();
      context.bindFramebuffer(context.FRAMEBUFFER, null);
      context.scissor(0, 0, 1, 1);
      context.clearColor(0, 1, 0, 1);
      // A draw that came only now would undo the state that the app has just set.
      await until(() => draws.some(({ calls }) => calls.any()));
      await turns();
      context.clear(context.COLOR_BUFFER_BIT);
      const pixel = new Uint8Array(4);
      context.readPixels(0, 0, 1, 1, context.RGBA, context.UNSIGNED_BYTE, pixel);

      const { texture, width, height } = textureOf(x().sin());
      const texels = new Float32Array(4 * width * height);
      context.bindFramebuffer(context.FRAMEBUFFER, context.createFramebuffer());
      context.framebufferTexture2D(
        context.FRAMEBUFFER,
        context.COLOR_ATTACHMENT0,
        context.TEXTURE_2D,
        texture,
        0,
      );
      context.readPixels(0, 0, width, height, context.RGBA, context.FLOAT, texels);
      return { pixel, texels, pending };
    });
    expect([...value.pixel]).toEqual([0, 255, 0, 255]);
    expectSame(value.texels.slice(0, 600), expected, 1e-4);
    expectSame(await value.pending.data(), await onCpu(() => readAll(x().cos())), 1e-4);
  });

  it('needs no shape for a small input that is passed as a uniform', async () => {
    const work = () =>
      readAll([x().relu().cast('bool'), tf.logicalAnd(x().greater(0), tf.scalar(true))]);
    const expected = await onCpu(work);
    const report = await warmup(work, { shapeUniforms: true, genericShaders: false });
    expectSame(report.value, expected);
  });

  it("gives no wrong answer, hang or leak as the app's ops, reads and aborts interleave", async () => {
    const CHAINS = 12;
    const expected = await onCpu(() =>
      Promise.all(seeds(CHAINS).map((seed) => readChain(seed, 2))),
    );
    const stock = await onStock(() => infer(convNet(), sample(CONV_INPUT)));
    for (const round of seeds(5)) {
      await onStock(() => {}, round % 2 ? { WEBGL_DELETE_TEXTURE_THRESHOLD: 0 } : {});
      const next = random(round);
      const model = convNet();
      const before = inUse().slice(0, 2);
      const controller = new AbortController();
      const pending = [
        warmup(model, { signal: controller.signal }).catch((error) =>
          expect(error.code).toBe('ABORTED'),
        ),
      ];
      for (let action = 0; action < 10; action++) {
        await sleep(30 * next() ** 2);
        const seed = Math.floor(CHAINS * next());
        const check = (values) =>
          expect(differs(values, expected[seed].values, 1e-3))
            .withContext(`${round}: ${expected[seed].words}`)
            .toBeUndefined();
        const choice = next();
        if (choice < 0.08) controller.abort();
        else if (choice < 0.25) {
          pending.push(warmup(() => readChain(seed, 2)).then(({ value }) => check(value.values)));
        } else {
          const { tensor } = runChain(seed, 2);
          if (choice < 0.4) check(tensor.dataSync());
          else if (choice < 0.85) pending.push(tensor.data().then(check));
          tensor.dispose();
        }
      }
      await Promise.all(pending);
      await expectFreed(before);
      expectSame(await infer(model, sample(CONV_INPUT)), stock);
    }
  });

  it('warns when the app forces it with a GL call of its own', async () => {
    const report = await warmup(() => void [x().sin(), gl().finish()]);
    expect(codesOf(report)).toEqual(['SYNC_READ']);
    expect(report.warnings[0].message).toContain('gl.finish()');
  });
});
