import { hook, type Undo } from '../../util/hook.js';
import { Pipeline } from '../../webgpu/pipeline.js';
import type { PipelineCache } from '../../webgpu/pipeline-cache.js';
import type { Dispatch, WebgpuBackend, WebgpuProgram } from './backend.js';

/** `record` is TF.js's own way to dispatch. `pipeline` is absent for one that we did not create. */
export type OnDispatch = (
  dispatch: Dispatch,
  record: (...dispatch: Dispatch) => void,
  pipeline?: Pipeline,
) => void;

/**
 * Gives TF.js its modules and pipelines from the cache. For a new key, `runWebGPUProgram` creates a
 * module and a pipeline, caches that, and calls `recordAndSubmit`. So our own record can stand in
 * for the pipeline, and be out of the cache again before the op ends.
 */
export function capturePipelines(
  backend: WebgpuBackend,
  cache: PipelineCache,
  onDispatch: OnDispatch,
): Undo[] {
  const { device } = backend;
  const byHandle = new WeakMap<object, Pipeline>();
  /** The keys whose pipelines are not ready. As in TF.js, a key's first text stays its text. */
  const waiting = new Map<string, Pipeline>();
  /** Set from the start of an op to its dispatch. The app's own shaders use the device too. */
  let op: { pipeline?: Pipeline } | undefined;

  function cacheWhenReady(key: string, pipeline: Pipeline): void {
    waiting.set(key, pipeline);
    pipeline.whenSettled(() => {
      waiting.delete(key);
      if (!pipeline.handle) return;
      backend.pipelineCache[key] = pipeline.handle;
      byHandle.set(pipeline.handle, pipeline);
    });
  }

  function takeStandIn(program: WebgpuProgram): Pipeline | undefined {
    const { pipeline, shaderKey } = program;
    if (!(pipeline instanceof Pipeline)) return undefined;
    delete backend.pipelineCache[shaderKey];
    delete program.pipeline;
    return waiting.get(shaderKey) ?? pipeline;
  }

  return [
    hook(backend, 'runWebGPUProgram', (original, ...args) => {
      op = {};
      try {
        return original(...args);
      } finally {
        op = undefined;
      }
    }),
    hook(device, 'createShaderModule', (original, descriptor) => {
      if (!op) return original(descriptor);
      op.pipeline = cache.obtain(descriptor.code, () => original(descriptor));
      return op.pipeline.module;
    }),
    hook(device, 'createComputePipeline', (original, each) => op?.pipeline ?? original(each)),
    hook(backend, 'recordAndSubmit', (original, ...dispatch) => {
      op = undefined;
      const [program] = dispatch;
      // TF.js's compile-only mode has left this one, and TF.js has an error for that.
      if (program.pipeline instanceof Promise) return original(...dispatch);
      const asked = takeStandIn(program);
      onDispatch(dispatch, original, asked ?? byHandle.get(program.pipeline!));
      if (asked && !waiting.has(program.shaderKey)) cacheWhenReady(program.shaderKey, asked);
    }),
    // This method blanks each key that joins the cache while it waits, as ours may.
    hook(backend, 'checkCompileCompletionAsync', async (original) => {
      await original();
      for (const [key, cached] of Object.entries(backend.pipelineCache)) {
        if (!cached) delete backend.pipelineCache[key];
      }
    }),
  ];
}
