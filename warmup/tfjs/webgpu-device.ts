import type { Client, Device, LateUse } from '../device.js';
import { messageOf, WarmupError } from '../error.js';
import { hasMethods, hook, undoAll, type Undo } from '../util/hook.js';
import { PipelinePool, type GpuDevice } from '../webgpu/pool.js';
import { aroundKernels, type Backend, type Engine } from './engine.js';

interface Program {
  shaderKey: string;
  pipeline?: object;
}

export interface WebgpuBackend extends Backend {
  adapterInfo: unknown;
  thresholdToIncreaseWorkgroups: number;
  device: GpuDevice;
  pipelineCache: Record<string, object | undefined>;
  tensorMap: {
    has(dataId: object): boolean;
    get(dataId: object): { values?: unknown; resource?: unknown };
  };
  recordAndSubmit(program: Program, ...rest: unknown[]): void;
}

export function isWebgpu(backend: Backend): backend is WebgpuBackend {
  const { device, pipelineCache, tensorMap } = backend as WebgpuBackend;
  return (
    !!pipelineCache &&
    hasMethods(backend, 'recordAndSubmit') &&
    hasMethods(tensorMap, 'has', 'get') &&
    hasMethods(device, 'createComputePipelineAsync')
  );
}

/** What TF.js gets in place of a pipeline that is still being created. It never outlives the op. */
const NOT_READY = {};

/**
 * Joins TF.js's WebGPU backend to a pool of pipelines. A kernel that needs a new pipeline starts
 * it asynchronously and dispatches nothing more; it is then broken off, and later run again whole.
 */
export function webgpuDevice(backend: WebgpuBackend, engine: Engine): Device {
  const { device, tensorMap } = backend;
  const pool = new PipelinePool(device);
  const clients = new Set<Client>();
  const missListeners = new Set<(use: LateUse) => void>();
  const sources = new WeakMap<object, string>();
  let error: WarmupError | undefined;
  let inKernel = false;
  /** The pipelines that the running kernel has had to do without. */
  let awaited: Promise<void>[] = [];

  const breakable = (): Client | undefined => [...clients].find((client) => client.breakable);
  const fail = (cause: WarmupError): void => clients.forEach((client) => client.fail(cause));
  const close = (cause: WarmupError): void => {
    fail((error ??= cause));
    undoAll(hooks);
  };
  const create = (source: string): Promise<void> =>
    pool.createAsync(source).finally(() => clients.forEach((client) => client.advanced()));
  pool.onCreate = (source) => clients.forEach((client) => client.compiled(source));

  const hooks: Undo[] = [
    hook(device, 'createShaderModule', (original, descriptor) => {
      const module = original(descriptor);
      sources.set(module, descriptor.code);
      return module;
    }),
    hook(device, 'createComputePipeline', (original, descriptor) => {
      const source = sources.get(descriptor.compute.module);
      if (!source || engine.backendInstance !== backend) return original(descriptor);
      if (descriptor.compute.entryPoint !== '_start') return original(descriptor);
      if (inKernel && breakable() && !pool.get(source)) {
        awaited.push(
          create(source).catch((cause) =>
            fail(new WarmupError('SHADER_FAILED', `A shader failed: ${messageOf(cause)}`, cause)),
          ),
        );
        return NOT_READY;
      }
      if (!pool.get(source) && !clients.size) {
        for (const listener of missListeners) listener({ source, linked: true });
      }
      const pipeline = pool.get(source) ?? pool.add(source, original(descriptor));
      sources.set(pipeline, source);
      return pipeline;
    }),
    hook(backend, 'recordAndSubmit', (original, program, ...rest) => {
      if (program.pipeline === NOT_READY) delete backend.pipelineCache[program.shaderKey];
      if (awaited.length) return;
      const source = sources.get(program.pipeline!);
      if (source) for (const client of clients) client.used({ source });
      original(program, ...rest);
    }),
    aroundKernels(engine, (_, run) => {
      if (inKernel) return void run();
      inKernel = true;
      const waits: typeof awaited = (awaited = []);
      try {
        run();
      } finally {
        inKernel = false;
        awaited = [];
      }
      // Here the kernel has freed its temporaries, and its outputs are tracked like any tensor.
      if (waits.length) breakable()!.breakOff(Promise.all(waits));
    }),
    hook(backend, 'dispose', (original) => {
      close(new WarmupError('BACKEND_REMOVED', 'The backend was removed during the warm-up.'));
      original();
    }),
  ];
  void device.lost.then(() =>
    close(new WarmupError('CONTEXT_LOST', 'The WebGPU device was lost. Set a new backend.')),
  );

  const onGpu = (dataId: object): boolean =>
    tensorMap.has(dataId) && !!tensorMap.get(dataId).resource;
  return {
    language: 'wgsl',
    generic: false,
    missListeners,
    get backlog() {
      return pool.pending.size;
    },
    get programs() {
      return pool.pipelines.entries.size;
    },
    join(client) {
      if (error) client.fail(error);
      clients.add(client);
      return () => clients.delete(client);
    },
    drained: () => Promise.allSettled(pool.pending.values()),
    replay({ source }, onFailure) {
      if (!pool.get(source)) create(source).catch(onFailure);
    },
    has: (source) => !!pool.get(source),
    onGpu,
    mustDownload: (dataId) => onGpu(dataId) && !tensorMap.get(dataId).values,
  };
}
