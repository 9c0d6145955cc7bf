import assert from 'node:assert/strict';
import { test } from 'node:test';
import { nextTask } from '../../warmup/util/scheduler.ts';
import { openOffscreen } from '../../warmup/webgl/offscreen.ts';
import { FakeGl } from './fake-gl.js';

/** It can draw only to half floats, and only once that extension is on. */
class HalfFloatGl extends FakeGl {
  RGBA16F = 'RGBA16F';
  RGBA32F = 'RGBA32F';
  FRAMEBUFFER_COMPLETE = 'FRAMEBUFFER_COMPLETE';
  #isEnabled = false;

  getExtension(name) {
    if (name !== 'EXT_color_buffer_half_float') return null;
    this.#isEnabled = true;
    return {};
  }

  texStorage2D(_target, _levels, format) {
    this.getParameter(this.TEXTURE_BINDING_2D).format = format;
  }

  checkFramebufferStatus() {
    const { format } = this.currentState().DRAW_FRAMEBUFFER_BINDING.texture;
    return this.#isEnabled && format === this.RGBA16F ? this.FRAMEBUFFER_COMPLETE : 'INCOMPLETE';
  }
}

test('a device with only half floats replays those, and counts the rest as failed', async (t) => {
  const gl = new HalfFloatGl();
  globalThis.OffscreenCanvas = class {
    getContext = () => gl;
  };
  t.after(() => delete globalThis.OffscreenCanvas);
  const context = openOffscreen(nextTask);
  const replay = (output) =>
    context.replay({ source: output, draws: [{ output, inputs: [] }] }, t.signal);
  assert.deepEqual([await replay('RGBA16F'), await replay('RGBA32F')], [true, false]);
  assert.deepEqual([gl.draws.length, gl.blockingQueries], [1, []]);
});
