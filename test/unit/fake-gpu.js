import { Calls } from '../../warmup/calls.ts';
import { Policy } from '../../warmup/policy.ts';
import { nextTask } from '../../warmup/util/scheduler.ts';
import { Gpu } from '../../warmup/webgl/gpu.ts';
import { FakeGl } from './fake-gl.js';

export const stateOf = (output) => JSON.stringify({ output, inputs: [] });

/** A `Gpu` on a fake context, with a warm-up that has joined it and notes what it is told. */
export function setUp(options) {
  const gl = new FakeGl(options);
  const [policy, calls] = [new Policy(), new Calls()];
  const gpu = new Gpu(gl, { policy, calls, linked() {} }, () => options.allowsFences ?? true);
  const warnings = [];
  const errors = [];
  const unguard = gpu.context.guard();
  const unjoin = calls.join({
    eager: true,
    used() {},
    compiled() {},
    refused() {},
    interruptIfCompiling() {},
    advanced() {},
    blocked: () => warnings.push('SYNC_READ'),
    warn: (code) => warnings.push(code),
    fail: (error) => errors.push(error),
  });
  const leave = () => [unguard(), unjoin()];
  const draw = (source, more) => {
    const output = gl.createTexture();
    gpu.work.draw({
      source,
      state: stateOf('RGBA32F'),
      output,
      width: 5,
      height: 3,
      inputs: [],
      uniforms: [],
      ...more,
    });
    return output;
  };
  const drawn = () => gl.draws.map(({ source }) => source);
  const idle = async () => {
    await gpu.queue.drained();
    while (gpu.work.isDeferring) await nextTask();
  };
  return { gl, gpu, policy, warnings, errors, leave, draw, drawn, idle };
}
