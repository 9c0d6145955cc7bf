// Allocates TF.js's render targets larger on drivers that need it, and shrinks them before the app gets them.
import type { TextureFormat } from '../../manifest.js';
import { hook, type Undo } from '../../util/hook.js';
import { allocatedSides } from '../../webgl/allocations.js';
import type { Gpu } from '../../webgl/gpu.js';
import { keepingBindings } from '../../webgl/state.js';
import { textureOf, type WebglBackend } from './backend.js';

type Parts = Pick<Gpu, 'allocations' | 'queue' | 'resources' | 'work'>;

/** TF.js's texture manager makes each render target through one of these. */
const CREATORS = [
  ['createPackedMatrixTexture', 'RGBA32F'],
  ['createFloat16PackedMatrixTexture', 'RGBA16F'],
  ['createFloat32MatrixTexture', 'R32F'],
  ['createFloat16MatrixTexture', 'R16F'],
] as const;

/** While `isOn`, allocates new textures without power-of-two sides. TF.js still sees the sizes that it asked for. */
export function enlargeTextures(backend: WebglBackend, gpu: Parts, isOn: () => boolean): Undo[] {
  const { gpgpu } = backend;
  if (!gpu.resources.enlarges) return [];

  const create = (
    format: TextureFormat,
    original: Creator,
    rows: number,
    columns: number,
  ): ReturnType<Creator> => {
    const valuesPerSide = format.startsWith('RGBA') ? 2 : 1;
    const used = [columns, rows].map((n) => Math.ceil(n / valuesPerSide)) as [number, number];
    const [width, height] = allocatedSides(gpu.resources, format, used);
    const isSame = width === used[0] && height === used[1];
    if (isSame || !isOn()) return original(rows, columns);
    const stored = original(valuesPerSide * height, valuesPerSide * width);
    gpu.allocations.add(textureOf({ texture: stored })!, {
      format,
      used,
      allocated: [width, height],
      shrink: () => shrink(gpgpu.gl, gpu, stored),
    });
    if ('texture' in stored) stored.texShape = [used[1], used[0]];
    return stored;
  };

  return [
    ...CREATORS.map(([name, format]) =>
      hook(gpgpu, name, (original, rows, columns) => create(format, original, rows, columns)),
    ),
    hook(gpgpu, 'deleteMatrixTexture', (original, texture) => {
      original(texture);
      gpu.work.submit(() => gpu.allocations.forget(texture));
    }),
    hook(backend, 'getTexture', (original, dataId) => {
      const texture = original(dataId);
      // TF.js itself asks only for the textures that it uploads into, which have a usage.
      return backend.texData.get(dataId).usage ? texture : shrinkTexture(backend, gpu, dataId);
    }),
  ];
}

type Creator = WebglBackend['gpgpu']['createPackedMatrixTexture'];

/**
 * Shrinks a tensor's texture to the size that TF.js asked for, because the app is about to use that texture
 * directly.
 */
export function shrinkTexture(backend: WebglBackend, gpu: Parts, dataId: object): WebGLTexture {
  const data = backend.texData.get(dataId);
  const allocation = gpu.allocations.of(textureOf(data)!);
  // Queued draws refer to the larger texture, so they must run before it is replaced.
  if (allocation) gpu.queue.flush('getTexture()');
  allocation?.shrink();
  return textureOf(data)!;
}

function shrink(gl: WebGL2RenderingContext, gpu: Parts, stored: ReturnType<Creator>): void {
  const texture = textureOf({ texture: stored })!;
  const { format, used } = gpu.allocations.of(texture)!;
  const replace = (): void => {
    const exact = gpu.allocations.exactCopy(texture);
    gpu.allocations.forget(texture);
    gpu.resources.retired.add(texture);
    if ('texture' in stored) {
      stored.texture = exact;
      return gl.deleteTexture(texture);
    }
    // TF.js 3 holds the bare texture in several places, but its storage can be replaced.
    gpu.resources.target(exact);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.copyTexImage2D(gl.TEXTURE_2D, 0, gl[format], 0, 0, ...used, 0);
    gl.deleteTexture(exact);
  };
  // The texture may be about to be deleted, and binding it again afterwards would be an error.
  if (gl.getParameter(gl.TEXTURE_BINDING_2D) === texture) gl.bindTexture(gl.TEXTURE_2D, null);
  // The app may already have bound its own framebuffer, so the bindings are restored afterwards.
  gpu.work.aside(() => {
    const drawTarget = gl.getParameter(gl.DRAW_FRAMEBUFFER_BINDING);
    const readTarget = gl.getParameter(gl.READ_FRAMEBUFFER_BINDING);
    keepingBindings(gl, replace);
    gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, drawTarget);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, readTarget);
  });
}
