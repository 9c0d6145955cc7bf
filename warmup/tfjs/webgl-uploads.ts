import { hook, type Undo } from '../util/hook.js';
import { as3D, pack, sizeOf, texelShape, unevenSides } from '../webgl/layout.js';
import type { Pool } from '../webgl/pool.js';
import type { Queue } from '../webgl/queue.js';
import { createTexture } from '../webgl/stand-ins.js';
import type { Env } from './engine.js';
import { textureOf, type TextureData, type WebglBackend } from './webgl-backend.js';

interface Sink {
  readonly pool: Pool;
  readonly queue: Queue;
  /** Whether new textures for this shape may have other sides than TF.js would choose. */
  mayReshape(shape: number[]): boolean;
  /** Writes to a texture in its turn. */
  write(texture: WebGLTexture, upload: () => void): void;
}

/** Puts TF.js's writes to textures in order with the queued draws, which may share the textures. */
export function captureUploads(backend: WebglBackend, env: Env, sink: Sink): Undo[] {
  const { gpgpu, texData } = backend;
  const { gl } = gpgpu;
  const { queue, pool } = sink;

  /** TF.js keeps a `texShape` that is already set, and its shaders take any that is big enough. */
  function chooseSides(data: TextureData): void {
    // TF.js reads a packed scalar at the centre of its texture, which must so stay one texel.
    if (data.texShape || !data.isPacked || sizeOf(data.shape) < 2) return;
    if (!sink.mayReshape(data.shape)) return;
    const sides = unevenSides(sizeOf(texelShape(data.shape, true)));
    if (Math.max(...sides) > +env.get('WEBGL_MAX_TEXTURE_SIZE')) return;
    data.texShape = sides.map((side) => 2 * side);
  }

  /** Does on the CPU what TF.js's upload shaders do, into the texture that they would write. */
  function uploadDirectly(data: TextureData, values: ArrayLike<number>): void {
    const { dataId } = backend.makeTensorInfo(as3D(data.shape), data.dtype);
    const target = texData.get(dataId);
    const packed = (target.isPacked = !!data.isPacked);
    backend.uploadToGPU(dataId);
    texData.delete(dataId);

    const [height, width] = texelShape(target.texShape!, packed);
    const texels = new Float32Array(width * height * (packed ? 4 : 1));
    if (packed) pack(values, data.shape, texels);
    else texels.set(values);
    const { texture, texShape, usage } = target;
    Object.assign(data, { texture, texShape, usage, isPacked: packed, values: null });
    const handle = textureOf(target)!;
    sink.write(handle, () => {
      const format = packed ? gl.RGBA : gl.RED;
      gl.bindTexture(gl.TEXTURE_2D, handle);
      gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, width, height, format, gl.FLOAT, texels);
      gl.bindTexture(gl.TEXTURE_2D, null);
    });
  }

  return [
    hook(backend, 'acquireTexture', (original, ...args) => queue.own(() => original(...args))),
    hook(backend, 'uploadToGPU', (original, dataId) => {
      const data = texData.get(dataId);
      if (data.texture) return;
      if (!data.values) chooseSides(data);
      // A shader and an upload may round to half floats differently, so there the shader stays.
      else if (data.values.length && env.get('WEBGL_RENDER_FLOAT32_ENABLED')) {
        return uploadDirectly(data, data.values);
      }
      original(dataId);
    }),
    hook(gpgpu, 'uploadDenseMatrixToTexture', (original, texture, width, height, data) => {
      const snapshot = queue.busy ? data.slice() : data;
      sink.write(texture, () => original(texture, width, height, snapshot));
    }),
    hook(gpgpu, 'uploadPixelDataToTexture', (original, texture, pixels) => {
      if (!queue.busy) return sink.write(texture, () => original(texture, pixels));
      // The source may be redrawn or closed before its turn. A texture is an exact snapshot.
      const { width, height } = pixels;
      const snapshot = queue.own(() => createTexture(gl, 'RGBA8', width, height));
      try {
        queue.own(() => original(snapshot, pixels));
      } finally {
        sink.write(texture, () => {
          pool.calls.target(snapshot);
          gl.bindTexture(gl.TEXTURE_2D, texture);
          gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, 0, 0, 0, width, height);
          gl.deleteTexture(snapshot);
        });
      }
    }),
    hook(gpgpu, 'deleteMatrixTexture', (original, texture) =>
      queue.submit(() => original(texture)),
    ),
  ];
}
