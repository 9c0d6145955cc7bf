// How many links and first draws the compiler gives the driver at once.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { nextTask } from '../../warmup/util/scheduler.ts';
import { setUp, stateOf } from './fake-gpu.js';

const SPARE = { source: 'spare', state: stateOf('R32F') };

/**
 * Draws 40 programs on a driver whose nth link takes `linkMs(n)` of its time, and whose first draws take
 * `drawMs`. Gives how many links, and how many first draws, went behind each fence.
 */
async function batches(
  t,
  { gl, draw, idle },
  { linkMs = () => 0, drawMs = 0, blockingDrawMs = 0 },
) {
  let clock = 0;
  t.mock.method(performance, 'now', () => clock);
  const sizes = { links: [], draws: [] };
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  const { fenceSync, clientWaitSync, drawElements } = gl;
  gl.drawElements = () => {
    const { length } = gl.standIns;
    drawElements.call(gl);
    clock += blockingDrawMs * (gl.standIns.length - length);
  };
  let freeAt = 0;
  gl.fenceSync = () => {
    const [linked, drawn] = [sum(sizes.links), sum(sizes.draws)];
    const [links, draws] = [gl.links.length - linked, gl.standIns.length - drawn];
    if (links) sizes.links.push(links);
    if (draws) sizes.draws.push(draws);
    const ms = sum(Array.from({ length: links }, (_, n) => linkMs(linked + n))) + draws * drawMs;
    freeAt = Math.max(freeAt, clock) + ms;
    return { ...fenceSync.call(gl), passesAt: freeAt };
  };
  gl.clientWaitSync = (sync) => {
    if (clock >= sync.passesAt) {
      return clientWaitSync.call(gl, Object.assign(sync, { pollsLeft: 0 }));
    }
    clock = Math.min(sync.passesAt, clock + 20);
    return gl.TIMEOUT_EXPIRED;
  };
  for (let index = 0; index < 40; index++) draw(`text ${index}`);
  await idle();
  assert.deepEqual([gl.draws.length, gl.blockingQueries], [40, []]);
  return sizes;
}

for (const parallelCompile of [false, true]) {
  const title = `the compiler ${parallelCompile ? 'with' : 'without'} KHR_parallel_shader_compile`;
  const start = () => setUp({ parallelCompile });

  describe(title, { timeout: 30_000 }, () => {
    test('sends one program first, and up to eight once they have proved quick', async (t) => {
      const { links, draws } = await batches(t, start(), {});
      assert.deepEqual([links.slice(0, 3), Math.max(...links)], [[1, 4, 8], 8]);
      assert.deepEqual([draws[0], Math.max(...draws)], [1, 8]);
    });

    test('sends one link at a time where links keep the driver busy, whatever it offers', async (t) => {
      const { links } = await batches(t, start(), { linkMs: () => 100 });
      assert.equal(Math.max(...links), 1);
    });

    test('links ahead of first draws that are slow, which go one at a time', async (t) => {
      const { links, draws } = await batches(t, start(), { drawMs: 100 });
      assert.deepEqual([Math.max(...links), Math.max(...draws)], [8, 1]);
    });

    test('sends one first draw at a time where the draw call itself blocks', async (t) => {
      const { links, draws } = await batches(t, start(), { blockingDrawMs: 60 });
      assert.deepEqual([Math.max(...links), Math.max(...draws)], [8, 1]);
    });

    test('goes on sending several after one slow batch', async (t) => {
      const { links } = await batches(t, start(), { linkMs: (n) => (n === 2 ? 500 : 0) });
      assert.deepEqual(links.slice(0, 5), [1, 4, 1, 4, 8]);
    });

    test('starts no spare link while a read is in flight, whose download would block', async () => {
      const { gl, gpu, draw, idle } = start();
      draw('first');
      await idle();
      draw('first');
      gl.fencesAreStuck = true;
      const linksAtRead = gpu.queue.drained().then(() => [...gl.links]);
      const wish = gpu.builder.wish('earned', [SPARE]);
      gpu.builder.frameEnded();
      for (let task = 0; task < 10; task++) await nextTask();
      gl.fencesAreStuck = false;
      assert.deepEqual(await linksAtRead, ['first']);
      await wish.done;
      assert.deepEqual(gl.links, ['first', 'spare']);
    });

    test('fails the call and still runs the queue, if a step throws', async (t) => {
      const { gl, draw, drawn, idle, errors } = start();
      t.mock.method(gl, 'createProgram', () => assert.fail('No memory.'), { times: 1 });
      draw('a');
      await idle();
      draw('b');
      await idle();
      assert.deepEqual([drawn(), errors.map(({ code }) => code)], [['a', 'b'], ['RUN_FAILED']]);
    });

    test('looks each uniform up when the link ends, and none at a draw', async () => {
      const { gl, draw, idle } = start();
      const asked = [];
      gl.getUniformLocation = (_, name) => (asked.push([name, gl.draws.length]), name);
      const source = 'uniform int a; uniform highp float b[3];';
      for (const name of ['a', 'b', 'absent']) draw(source, { uniforms: [[name, 'uniform1i', 1]] });
      await idle();
      assert.deepEqual(Object.fromEntries(asked), { a: 0, b: 0 });
      assert.deepEqual(gl.draws.at(-1).uniforms, { a: 1, b: 1 });
    });

    test('finishes though no link ever says that it is complete', async (t) => {
      const { gl, draw, drawn, idle } = start();
      let clock = 0;
      t.mock.method(performance, 'now', () => clock);
      const { getProgramParameter } = gl;
      gl.getProgramParameter = (program, name) => {
        if (name !== 'COMPLETION_STATUS_KHR') return getProgramParameter.call(gl, program, name);
        clock += 1000;
        return false;
      };
      const sources = [...'abcdefghijklmnopqrst'];
      for (const source of sources) draw(source);
      await idle();
      assert.deepEqual(drawn(), sources);
      assert.ok(clock < 20_000, 'Only the first link is waited for.');
    });
  });
}

test("leaves the context to the app while a spare program links on the driver's threads", async (t) => {
  const { gl, gpu, draw, idle } = setUp({ parallelCompile: true });
  draw('first');
  await idle();
  t.mock.method(gl, 'getProgramParameter', () => false);
  gpu.builder.assumeIdle();
  const wish = gpu.builder.wish('earned', [SPARE]);
  while (!gl.links.includes('spare') || gpu.work.isDeferring) await nextTask();
  const fences = t.mock.method(gl, 'fenceSync');
  for (let i = 0; i < 5; i++) await nextTask();
  draw('first');
  assert.deepEqual([gl.draws.length, fences.mock.callCount()], [2, 0]);
  wish.withdraw();
});

for (const [renderer, wasBuiltBefore, expected] of [
  ['ANGLE (Direct3D11)', true, 1],
  ['ANGLE (Direct3D11)', false, 0],
  ['Apple GPU', true, 0],
]) {
  const age = wasBuiltBefore ? 'that the cache has lost' : 'that is new';
  test(`on ${renderer}, has the driver wait ${expected} times for a link ${age}`, async (t) => {
    const { gl, gpu, draw, idle } = setUp({ parallelCompile: true, renderer });
    let clock = 0;
    t.mock.method(performance, 'now', () => clock);
    t.mock.method(gpu.programs.checker, 'hasPassed', () => wasBuiltBefore);
    const { getProgramParameter } = gl;
    gl.getProgramParameter = (program, name) =>
      name === 'COMPLETION_STATUS_KHR'
        ? (clock += 2) > 200 && !(program.pollsLeft = 0)
        : getProgramParameter.call(gl, program, name);
    gl.validateProgram = t.mock.fn(() => (clock = 200));
    draw('a');
    await idle();
    assert.deepEqual([gl.validateProgram.mock.callCount(), gl.blockingQueries], [expected, []]);
  });
}
