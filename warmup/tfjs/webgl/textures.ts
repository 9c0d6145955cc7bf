import type { TextureFormat } from '../../../cache/manifest.js';
import { hook, type Undo } from '../../util/hook.js';
import type { Gpu } from '../../webgl/gpu.js';
import type { Env } from '../engine.js';
import { textureOf, type WebglBackend } from './backend.js';

/** TF.js's texture manager makes each render target through one of these. */
const CREATORS = [
  ['createPackedMatrixTexture', 'RGBA32F'],
  ['createFloat16PackedMatrixTexture', 'RGBA16F'],
  ['createFloat32MatrixTexture', 'R32F'],
  ['createFloat16MatrixTexture', 'R16F'],
] as const;

/** Gives new textures the sides that the driver favours, while `isOn`. TF.js's layouts stay. */
export function enlargeTextures(
  backend: WebglBackend,
  env: Env,
  gpu: Gpu,
  isOn: () => boolean,
): Undo[] {
  const { gpgpu } = backend;

  const create = (
    format: TextureFormat,
    original: Creator,
    rows: number,
    columns: number,
  ): ReturnType<Creator> => {
    const valuesPerSide = format.startsWith('RGBA') ? 2 : 1;
    const used = [columns, rows].map((n) => Math.ceil(n / valuesPerSide)) as [number, number];
    const [width, height] = used.map(gpu.driver.allocatedSide);
    const isSame = width === used[0] && height === used[1];
    if (isSame || !isOn() || Math.max(width, height) > +env.get('WEBGL_MAX_TEXTURE_SIZE')) {
      return original(rows, columns);
    }
    const stored = original(valuesPerSide * height, valuesPerSide * width);
    gpu.allocations.add(textureOf({ texture: stored })!, {
      format,
      used,
      allocated: [width, height],
    });
    if ('texture' in stored) stored.texShape = [used[1], used[0]];
    return stored;
  };

  return CREATORS.map(([name, format]) =>
    hook(gpgpu, name, (original, rows, columns) => create(format, original, rows, columns)),
  );
}

type Creator = WebglBackend['gpgpu']['createPackedMatrixTexture'];

/** For a texture that the app is about to get: puts an exact copy in the place of an enlarged one. */
export function shrinkTexture(backend: WebglBackend, gpu: Gpu, dataId: object): WebGLTexture {
  const stored = backend.texData.get(dataId).texture as { texture: WebGLTexture };
  const { texture } = stored;
  if (!gpu.allocations.of(texture)) return texture;
  stored.texture = gpu.aside(() => gpu.allocations.exactCopy(texture));
  gpu.submit(() => backend.gpgpu.deleteMatrixTexture(texture));
  return stored.texture;
}
