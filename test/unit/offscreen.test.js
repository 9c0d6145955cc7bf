import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Offscreen } from '../../warmup/webgl/offscreen.ts';
import { FakeGl } from './fake-gl.js';

/** Replays a program for each format, on a context with no extension for float32. */
async function replay(t, gl, formats) {
  globalThis.OffscreenCanvas = class {
    getContext = () => gl;
  };
  t.after(() => delete globalThis.OffscreenCanvas);
  const warnings = [];
  const context = Offscreen.open({ warn: (code) => warnings.push(code) });
  const entries = formats.map((output) => ({ source: output, draws: [{ output, inputs: [] }] }));
  await context.wish('needed', entries).done;
  return { warnings, refused: formats.filter((source) => context.wasRefused(source)) };
}

test('a device with only half floats builds every program for those', async (t) => {
  const gl = new FakeGl();
  assert.deepEqual(await replay(t, gl, ['RGBA16F', 'RGBA32F']), { warnings: [], refused: [] });
  assert.deepEqual(
    [gl.standIns.map(({ output }) => output.format), gl.blockingQueries],
    [['RGBA16F', 'RGBA16F'], []],
  );
});

test('a fence that never signals is waited for once, and every program is built', async (t) => {
  const gl = Object.assign(new FakeGl(), { fencesAreStuck: true });
  let clock = 0;
  t.mock.method(performance, 'now', () => clock);
  gl.onPoll = () => (clock += 1000);
  const fences = t.mock.method(gl, 'fenceSync');
  const outcome = await replay(t, gl, ['RGBA16F', 'RGBA32F', 'R32F']);
  assert.deepEqual(outcome, { warnings: ['FENCE_STUCK'], refused: [] });
  assert.deepEqual([gl.standIns.length, fences.mock.callCount()], [3, 1]);
});
