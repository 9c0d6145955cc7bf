import { hook, undoingAfter, type Undo } from '../../util/hook.js';
import { as3D } from '../../util/shapes.js';
import type { Gpu } from '../../webgl/gpu.js';
import type { Submitter } from '../../webgl/submitter.js';
import { texelShape } from '../../util/texels.js';
import { upload, type Values } from '../../webgl/upload.js';
import type { Env } from '../engine.js';
import { textureOf, type TextureData, type WebglBackend } from './backend.js';

/** Puts TF.js's writes to textures in order with the queued draws, which may share the textures. */
export function captureUploads(
  backend: WebglBackend,
  env: Env,
  { work, resources }: Pick<Gpu, 'work' | 'resources'>,
): Undo[] {
  const { gpgpu, texData } = backend;
  const { gl } = gpgpu;

  /** Does on the CPU what TF.js's upload shaders do, into the texture that they would write. */
  function uploadDirectly(data: TextureData, values: Values): void {
    // An empty tensor makes TF.js allocate the texture. It is deleted and not disposed, since `data` takes that over.
    const { dataId } = backend.makeTensorInfo(as3D(data.shape), data.dtype);
    const target = texData.get(dataId);
    const packed = (target.isPacked = !!data.isPacked);
    backend.uploadToGPU(dataId);
    texData.delete(dataId);

    const { texture, texShape, usage } = target;
    Object.assign(data, { texture, texShape, usage, isPacked: packed, values: null });
    const [height, width] = texelShape(texShape!, packed);
    upload(work, gl, values, {
      texture: textureOf(target)!,
      shape: data.shape,
      packed,
      width,
      height,
    });
  }

  return [
    hook(backend, 'acquireTexture', (original, ...args) =>
      work.isActive || work.isInBackground
        ? undoingAfter(work.isDeferring ? deferStorage(work, gl) : [], () =>
            work.aside(() => original(...args)),
          )
        : original(...args),
    ),
    hook(backend, 'uploadToGPU', (original, dataId) => {
      const data = texData.get(dataId);
      if (data.texture) return;
      // A shader and an upload may round to half floats differently, so with half floats TF.js's upload shader
      // is kept.
      if (data.values?.length && env.get('WEBGL_RENDER_FLOAT32_ENABLED')) {
        return uploadDirectly(data, data.values);
      }
      if (!work.isDryRun) return original(dataId);
      // The upload shader must draw in full even in a dry run, because the tensor keeps the uploaded texture.
      work.inMode({ dryRun: false }, () => original(dataId));
    }),
    hook(gpgpu, 'uploadDenseMatrixToTexture', (original, texture, width, height, data) => {
      const snapshot = work.isDeferring ? data.slice() : data;
      work.write(texture, () => original(texture, width, height, snapshot), snapshot.byteLength);
    }),
    hook(gpgpu, 'uploadPixelDataToTexture', (original, texture, pixels) => {
      if (!work.isDeferring) return work.write(texture, () => original(texture, pixels));
      // The source may be redrawn or closed before its turn. A texture is an exact snapshot.
      const { width, height } = pixels;
      const snapshot = work.aside(() => snapshotTexture(gl, width, height));
      try {
        work.aside(() => original(snapshot, pixels));
      } finally {
        const copy = (): void => {
          work.copy(snapshot, texture, width, height);
          gl.deleteTexture(snapshot);
        };
        work.write(texture, copy, 4 * width * height);
      }
    }),
    hook(gpgpu, 'deleteMatrixTexture', (original, texture) => {
      resources.retired.add(texture);
      work.submit(() => original(texture));
    }),
  ];
}

/**
 * Has a new texture get its memory only in its turn, after the deletions that are queued before it.
 * So queued work never holds more than TF.js would have. TF.js allocates with one of these two calls.
 */
function deferStorage(work: Submitter, gl: WebGL2RenderingContext): Undo[] {
  const methods = gl as object as Record<string, (...args: unknown[]) => void>;
  return ['texStorage2D', 'texImage2D'].map((name) =>
    hook(methods, name, (allocate, ...args) => {
      const texture = gl.getParameter(gl.TEXTURE_BINDING_2D);
      work.submit(() => {
        gl.bindTexture(gl.TEXTURE_2D, texture);
        allocate(...args);
      });
    }),
  );
}

/** Creates a texture to hold a copy of an image. Its storage is mutable, since TF.js 3 uploads with `texImage2D`. */
function snapshotTexture(gl: WebGL2RenderingContext, width: number, height: number): WebGLTexture {
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, null);
  return texture;
}
