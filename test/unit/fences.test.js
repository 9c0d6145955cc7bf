import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setUp } from './fake-gpu.js';

for (const parallelCompile of [false, true]) {
  const title = `fences ${parallelCompile ? 'with' : 'without'} KHR_parallel_shader_compile`;
  const start = () => setUp({ parallelCompile });

  describe(title, { timeout: 30_000 }, () => {
    test('uses no fence where fences are forbidden', async () => {
      const { gl, draw, drawn, idle, warnings } = setUp({ parallelCompile, allowsFences: false });
      gl.fenceSync = () => assert.fail('It made a fence.');
      for (const source of 'aba') draw(source);
      await idle();
      assert.deepEqual([drawn(), warnings], [[...'aba'], []]);
    });

    test('gives up on a fence that never signals, and finishes without fences', async (t) => {
      const { gl, draw, drawn, idle, warnings, errors } = start();
      let clock = 0;
      t.mock.method(performance, 'now', () => clock);
      gl.fencesAreStuck = true;
      gl.onPoll = () => (clock += 4000);
      for (const source of 'abc') draw(source);
      await idle();
      assert.deepEqual([drawn(), warnings, errors], [[...'abc'], ['FENCE_STUCK'], []]);
    });

    test('trusts fences again if the GPU was only slow, and not before', async (t) => {
      const { gl, gpu, draw, idle, leave } = start();
      let clock = 0;
      t.mock.method(performance, 'now', () => clock);
      const fences = t.mock.method(gl, 'fenceSync');
      const fencesOfRead = async () => {
        fences.mock.resetCalls();
        draw('a');
        await gpu.queue.drained();
        return fences.mock.callCount();
      };
      leave();
      gl.fencesAreStuck = true;
      gl.onPoll = () => (clock += 25_000);
      await fencesOfRead();
      assert.equal(await fencesOfRead(), 0);
      gl.fencesAreStuck = false;
      gl.onPoll = () => {};
      assert.deepEqual([await fencesOfRead(), await fencesOfRead()], [0, 1]);
      await idle();
    });
  });
}
