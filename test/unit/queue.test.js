import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { nextTask } from '../../warmup/util/scheduler.ts';
import { FakeGl } from './fake-gl.js';
import { setUp, stateOf } from './fake-gpu.js';

/** Leaves the context as an app that draws a scene on it might. */
function setAppState(gl) {
  gl.enable(gl.BLEND);
  gl.disable(gl.SCISSOR_TEST);
  gl.frontFace(gl.CW);
  gl.colorMask(true, false, true, false);
  gl.viewport(1, 2, 30, 40);
  gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, true);
  gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
  gl.bindSampler(0, gl.createSampler());
  gl.activeTexture(gl.TEXTURE0 + 2);
  gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, gl.createFramebuffer());
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, gl.createBuffer());
  gl.bindVertexArray(gl.createVertexArray());
  gl.useProgram({ name: "the app's" });
}

for (const parallelCompile of [false, true]) {
  const title = `the queue ${parallelCompile ? 'with' : 'without'} KHR_parallel_shader_compile`;
  const start = () => setUp({ parallelCompile });

  describe(title, { timeout: 30_000 }, () => {
    test('keeps the order, links each text once and makes no blocking query', async () => {
      const { gl, gpu, draw, drawn, idle, warnings, errors } = start();
      const sources = [...'abacdefbghijka'].map((name) => `uniform int index; // ${name}`);
      const drawsBeforeUpload = [];
      sources.forEach((source, index) => {
        gpu.work.write(gl.createTexture(), () => drawsBeforeUpload.push(gl.draws.length));
        draw(source, { uniforms: [['index', 'uniform1i', index]] });
      });
      assert.deepEqual(drawn(), []);
      assert.equal(gpu.builder.needed.variants.length, 11);
      await idle();
      assert.deepEqual(drawn(), sources);
      assert.deepEqual(drawsBeforeUpload, [...sources.keys()]);
      assert.deepEqual(
        gl.draws.map(({ uniforms }) => uniforms.index),
        [...sources.keys()],
      );
      assert.deepEqual(gl.links, [...new Set(sources)]);
      assert.deepEqual(
        [gl.blockingQueries, warnings, errors, gpu.builder.needed.variants.length],
        [[], [], [], 0],
      );
    });

    test('is run at once when its copies pass 512 MB', async () => {
      const { gl, gpu, draw, drawn, idle, warnings } = start();
      const upload = () => gpu.work.write(gl.createTexture(), () => {}, 200 * 2 ** 20);
      for (const source of 'ab') {
        draw(source);
        upload();
        upload();
        assert.ok(!drawn().includes(source));
        upload();
        assert.ok(drawn().includes(source));
      }
      await idle();
      assert.deepEqual(warnings, ['SYNC_READ', 'SYNC_READ']);
    });

    test('gives a program that was deleted while current no second use', async () => {
      const { gl, draw, idle } = start();
      const program = gl.createProgram();
      gl.useProgram(program);
      gl.deleteProgram(program);
      draw('a');
      await idle();
      assert.equal(gl.currentState().CURRENT_PROGRAM, undefined);
    });

    test('lets a read through with nothing compiling, before what follows it', async () => {
      const { gl, gpu, draw, drawn, idle } = start();
      draw('a');
      const read = gpu.queue.drained();
      draw('b');
      await read;
      assert.deepEqual([drawn(), gl.isCompiling()], [['a'], false]);
      await idle();
      assert.deepEqual([drawn(), gl.blockingQueries], [['a', 'b'], []]);
    });

    test('runs a warm draw at once, but not one in a new state or in the background', async () => {
      const { gl, gpu, draw, idle } = start();
      draw('a');
      await idle();
      draw('a');
      assert.equal(gl.draws.length, 2);
      gpu.work.inMode({ background: true }, () => draw('a'));
      assert.deepEqual([gl.draws.length, gpu.builder.needed.variants.length], [2, 0]);
      await idle();
      draw('a', { state: stateOf('R32F') });
      assert.deepEqual([gl.draws.length, gpu.builder.needed.variants.length], [3, 1]);
      await idle();
      assert.deepEqual([gl.draws.length, gl.links], [4, ['a']]);
    });

    test('covers one texel in a dry run, unless told to draw whole', async () => {
      const { gl, gpu, draw, idle } = start();
      gpu.work.inMode({ dryRun: true }, () => {
        draw('a');
        gpu.work.inMode({ dryRun: false }, () => draw('b'));
      });
      draw('a');
      await idle();
      assert.deepEqual(
        gl.draws.map(({ size }) => size.join('x')),
        ['1x1', '5x3', '5x3'],
      );
    });

    for (const when of ['before the drain starts', 'while a fence is awaited']) {
      test(`runs everything once, and warns, at a flush ${when}`, async () => {
        const { gl, gpu, draw, drawn, idle, warnings } = start();
        for (const source of 'abca') draw(source);
        if (when.includes('fence')) await new Promise((resolve) => (gl.onPoll = resolve));
        gpu.queue.flush('A read');
        assert.deepEqual(
          [drawn(), gpu.builder.needed.variants.length, warnings],
          [[...'abca'], 0, ['SYNC_READ']],
        );
        // This also shows that the fake does notice a query that blocks.
        assert.ok(gl.blockingQueries.includes('LINK_STATUS'));
        draw('d');
        await idle();
        assert.deepEqual(drawn(), [...'abcad']);
      });
    }

    test("is forced by the app's calls that touch texels, and by no others", async () => {
      const { gl, draw, idle } = start();
      for (const method of ['readPixels', 'clear', 'texImage2D', 'deleteTexture']) {
        const before = gl.draws.length;
        draw(method);
        setAppState(gl);
        assert.equal(gl.draws.length, before);
        gl[method]();
        assert.equal(gl.draws.length, before + 1, method);
      }
      await idle();
    });

    test('marks what a failed shader wrote, and all that is computed from it', async () => {
      const { gl, gpu, draw, drawn, idle, errors } = start();
      const failed = draw('broken');
      const derived = draw('a', { inputs: [failed] });
      const unrelated = draw('b');
      await idle();
      assert.deepEqual(
        errors.map(({ code }) => code),
        ['SHADER_FAILED'],
      );
      assert.match(errors[0].message, /Syntax error in broken/);
      assert.equal(gpu.work.faultOf(failed), errors[0]);
      assert.equal(gpu.work.faultOf(derived), errors[0]);
      assert.equal(gpu.work.faultOf(unrelated), undefined);
      assert.deepEqual([drawn(), gl.blockingQueries], [['a', 'b'], []]);
      gpu.work.write(failed, () => {});
      assert.equal(gpu.work.faultOf(failed), undefined);
    });

    test('throws at once for a failed shader outside a warm-up', () => {
      const { draw, leave } = start();
      leave();
      assert.throws(() => draw('broken'), { code: 'SHADER_FAILED' });
    });

    test('defers a miss outside a warm-up if asked to, and then takes its hooks off', async () => {
      const { policy, gl, gpu, draw, drawn, idle, leave } = start();
      leave();
      policy.defersMisses = true;
      draw('a');
      const failed = draw('broken');
      assert.deepEqual(drawn(), []);
      await idle();
      assert.deepEqual([drawn(), gl.blockingQueries], [['a'], []]);
      assert.equal(gpu.work.faultOf(failed).code, 'SHADER_FAILED');
      draw('a');
      assert.deepEqual(drawn(), ['a', 'a']);
      assert.deepEqual(Object.keys(gl), Object.keys(new FakeGl()));
    });

    test('is not forced by more programs than the cache holds', async () => {
      const { gl, draw, drawn, idle, warnings, errors } = start();
      const sources = Array.from({ length: 2200 }, (_, index) => `text ${index % 2100}`);
      for (const source of sources) draw(source);
      await idle();
      assert.deepEqual([drawn(), gl.programs.size], [sources, 2048]);
      assert.deepEqual([gl.blockingQueries, warnings, errors], [[], [], []]);
    });

    test('skips a dry run on a used texture if its program is built or on its way', async () => {
      const { gpu, draw, drawn, idle } = start();
      const output = draw('a');
      await idle();
      gpu.work.inMode({ dryRun: true }, () =>
        [...'abb'].forEach((source) => draw(source, { output })),
      );
      await idle();
      assert.deepEqual(drawn(), ['a', 'b']);
    });

    test("falls back to TF.js's text, in the turn of the draw that failed", async () => {
      const { gl, gpu, draw, drawn, idle, warnings, errors } = start();
      const fallback = () => draw('stock');
      const output = draw('broken', { fallback });
      draw('a');
      draw('broken', { fallback });
      await idle();
      assert.deepEqual(drawn(), ['stock', 'a', 'stock']);
      assert.deepEqual([...gl.links].sort(), ['a', 'broken', 'stock']);
      assert.deepEqual([...new Set(warnings)], ['GENERIC_SHADER_FAILED']);
      assert.deepEqual([errors, gpu.work.faultOf(output), gl.blockingQueries], [[], undefined, []]);
    });

    for (const withEvent of [true, false]) {
      test(`settles reads on a context loss ${withEvent ? 'with' : 'with no'} event`, async () => {
        const { gl, gpu, draw, drawn, errors } = start();
        const output = draw('a');
        gl.onPoll = () => gl.lose({ withEvent });
        await gpu.queue.drained();
        assert.deepEqual(
          errors.map(({ code }) => code),
          ['CONTEXT_LOST'],
        );
        assert.equal(gpu.work.faultOf(output), errors[0]);
        assert.deepEqual(
          [drawn(), gpu.builder.needed.variants.length, gl.programs.size],
          [[], 0, 0],
        );
        assert.ok(!Object.hasOwn(gl, 'readPixels'));
      });
    }

    test("draws in its own state, and shows the app only the app's", async () => {
      const { gl, gpu, draw, idle } = start();
      setAppState(gl);
      let expected = gl.currentState();
      const inputs = [gl.createTexture(), gl.createTexture()];
      const uniforms = [['x', 'uniform1i', 1]];
      for (const name of 'abcd') draw(`uniform sampler2D x; // ${name}`, { inputs, uniforms });
      for (let frame = 0; gpu.builder.needed.variants.length; frame++) {
        await nextTask();
        assert.deepEqual(gl.currentState(), expected);
        if (frame % 5 === 4 && frame < 15) gl.viewport(0, 0, frame, frame);
        expected = gl.currentState();
      }
      await idle();
      assert.deepEqual([gl.currentState(), gl.draws.length], [expected, 4]);
      assert.deepEqual(gl.blockingQueries, []);
      for (const { state } of gl.draws) {
        assert.deepEqual([state.BLEND, state.SCISSOR_TEST, state.FRONT_FACE], [false, true, 'CCW']);
        assert.deepEqual(state.COLOR_WRITEMASK, [true, true, true, true]);
        assert.equal(state['SAMPLER_BINDING 0'], undefined);
        assert.equal(state['TEXTURE_BINDING_2D 1'], inputs[1]);
      }
    });

    test('finishes its work after the warm-up has left, and then takes its hooks off', async () => {
      const { gl, draw, drawn, idle, leave } = start();
      draw('a');
      leave();
      assert.ok(Object.hasOwn(gl, 'readPixels'));
      await idle();
      assert.deepEqual(drawn(), ['a']);
      assert.deepEqual(Object.keys(gl), Object.keys(new FakeGl()));
    });
  });
}
