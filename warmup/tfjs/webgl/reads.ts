import type { Calls } from '../../calls.js';
import type { WarmupError } from '../../error.js';
import { clockNow } from '../../util/clock.js';
import { hook, type Undo } from '../../util/hook.js';
import type { Gpu } from '../../webgl/gpu.js';
import { interceptReads } from '../intercept.js';
import { textureOf, type WebglBackend } from './backend.js';
import { shrinkTexture } from './textures.js';

/** Makes asynchronous reads wait their turn in the queue, and synchronous reads flush the queue. */
export function captureReads(
  backend: WebglBackend,
  gpu: Pick<Gpu, 'allocations' | 'queue' | 'resources' | 'specialiser' | 'work'>,
  calls: Calls,
): Undo[] {
  const { gpgpu, texData } = backend;
  const { gl } = gpgpu;
  /** The buffers of a dry run's reads. A dry run only needs the read's program built, so nothing is downloaded. */
  const unread = new WeakSet<WebGLBuffer>();
  /** The read that is starting. When its turn comes, `fault` is set if its texture holds no valid result. */
  let starting: { fault?: WarmupError } = {};
  /** Whether a fence is timing a frame whose result stays on the GPU. */
  let isTiming = false;

  /**
   * Returns a function to call when a read has finished, which throws if the texture held no valid result.
   * Throwing any earlier would leave TF.js's record of the pending read behind, and the tensor could never be
   * disposed.
   */
  function checker(dataId: object): <T>(values: T) => T {
    const data = texData.get(dataId);
    // A dry run may skip its draws, and so leave an old fault on a texture that it reuses.
    const texture = data.values || gpu.work.isDryRun ? undefined : textureOf(data);
    const read: typeof starting = (starting = {});
    return (values) => {
      const fault = texture && (read.fault ?? gpu.work.faultOf(texture));
      if (!fault) return values;
      data.values = null;
      throw fault;
    };
  }

  /** An app that keeps its results on the GPU waits for no read, so a fence of our own times its frames. */
  async function timeFrame(): Promise<void> {
    if (isTiming) return;
    isTiming = true;
    gpu.specialiser.endFrame(await gpu.queue.drained());
    isTiming = false;
  }

  const hooks = [
    interceptReads(backend, 'queue', {
      read: (original, dataId) =>
        gpu.work.reading(textureOf(texData.get(dataId)), () => {
          const check = checker(dataId);
          return original(dataId).then(check);
        }),
      readSync: (original, dataId) =>
        gpu.work.reading(textureOf(texData.get(dataId)), () => checker(dataId)(original(dataId))),
    }),
    hook(gpgpu, 'createBufferFromTexture', (_, texture, rows, columns) => {
      const buffer = gl.createBuffer();
      const read = starting;
      if (gpu.work.isDryRun) {
        unread.add(buffer);
        return buffer;
      }
      gpu.work.submit(() => {
        const start = clockNow();
        read.fault = gpu.work.faultOf(texture);
        gpu.resources.target(texture);
        gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
        // A texel is four floats, or 16 bytes.
        gl.bufferData(gl.PIXEL_PACK_BUFFER, 16 * rows * columns, gl.STREAM_READ);
        gl.readPixels(0, 0, columns, rows, gl.RGBA, gl.FLOAT, 0);
        gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
        gpu.specialiser.issued(clockNow() - start);
      });
      return buffer;
    }),
    // With `WEBGL_FENCE_API_ENABLED` off, TF.js's own method waits in another way.
    hook(gpgpu, 'createAndWaitForFence', (original) =>
      gpu.queue.drained(original).then((waitMs) => gpu.specialiser.endFrame(waitMs)),
    ),
    hook(gpgpu, 'downloadFloat32MatrixFromBuffer', (original, buffer, size) =>
      unread.has(buffer) ? new Float32Array(size) : gpu.work.aside(() => original(buffer, size)),
    ),
    hook(gpgpu, 'downloadMatrixDriver', (original, texture, read) => {
      gpu.queue.flush('A synchronous read (dataSync() or arraySync())');
      starting.fault = gpu.work.faultOf(texture);
      const start = clockNow();
      const values = gpu.work.aside(() => original(texture, read));
      gpu.specialiser.endFrame(clockNow() - start);
      return values;
    }),
  ];
  if (backend.readToGPU) {
    hooks.push(
      hook(backend, 'readToGPU', (original, ...args) => {
        const result = original(...args);
        calls.interruptIfCompiling();
        gpu.queue.flush('dataToGPU()');
        const texture = shrinkTexture(backend, gpu, result.tensorRef.dataId);
        void timeFrame();
        return { ...result, texture };
      }),
    );
  }
  return hooks;
}
