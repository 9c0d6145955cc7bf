import { hasMethods } from '../../util/values.js';
import type { Backend } from '../engine.js';

/** TF.js 3 stores a bare texture; later versions wrap it. */
type StoredTexture = WebGLTexture | { texture: WebGLTexture };

export interface TextureData {
  shape: number[];
  dtype: string;
  values?: ArrayLike<number> | null;
  texture?: StoredTexture | null;
  /** `[rows, columns]` in values: a packed texture has half as many texels each way. */
  texShape?: number[] | null;
  isPacked?: boolean;
  usage?: number | null;
  slice?: { flatOffset: number } | null;
}

/** TF.js's `TextureUsage`. The others are render targets. */
export const USAGE_UPLOAD = 1;

export interface TensorInfo {
  dataId: object;
  shape: number[];
}

export interface GpgpuProgram {
  variableNames: string[];
  outputShape: number[];
  userCode: string;
  enableShapeUniforms?: boolean;
  outTexUsage?: number;
}

export interface ShapeInfo {
  logicalShape: number[];
  texShape: number[] | null;
  isPacked: boolean;
}

export interface Binary {
  source: string;
  webGLProgram: WebGLProgram;
  inShapeInfos: ShapeInfo[];
  outShapeInfo: ShapeInfo;
}

export interface Gpgpu {
  gl: WebGL2RenderingContext;
  uploadDenseMatrixToTexture(
    texture: WebGLTexture,
    width: number,
    height: number,
    data: Float32Array,
  ): void;
  uploadPixelDataToTexture(texture: WebGLTexture, pixels: { width: number; height: number }): void;
  deleteMatrixTexture(texture: WebGLTexture): void;
  beginQuery(): WebGLQuery;
  createBufferFromTexture(texture: WebGLTexture, rows: number, columns: number): WebGLBuffer;
  createAndWaitForFence(): Promise<void>;
  downloadFloat32MatrixFromBuffer(buffer: WebGLBuffer, size: number): Float32Array;
  downloadMatrixDriver(texture: WebGLTexture, download: () => Float32Array): Float32Array;
}

export interface WebglBackend extends Backend {
  gpgpu: Gpgpu;
  binaryCache: Record<string, Binary>;
  texData: {
    get(dataId: object): TextureData;
    has(dataId: object): boolean;
    delete(dataId: object): void;
  };
  runWebGLProgram(program: GpgpuProgram, inputs: TensorInfo[], ...rest: unknown[]): TensorInfo;
  getAndSaveBinary(key: string, getBinary: () => Binary): Binary;
  makeTensorInfo(shape: number[], dtype: string): TensorInfo;
  uploadToGPU(dataId: object): void;
  acquireTexture(...args: unknown[]): StoredTexture;
  readToGPU?(...args: unknown[]): unknown;
}

/** By capability, since apps register WebGL backends under names of their own. */
export const isWebgl = (backend: Backend): backend is WebglBackend =>
  hasMethods((backend as WebglBackend).gpgpu?.gl, 'linkProgram');

/** Whether the private members that we stand on are all there. */
export function isRecognised(backend: WebglBackend): boolean {
  return (
    typeof backend.binaryCache === 'object' &&
    hasMethods(backend.texData, 'get', 'has', 'delete') &&
    hasMethods(
      backend,
      'runWebGLProgram',
      'getAndSaveBinary',
      'makeTensorInfo',
      'uploadToGPU',
      'acquireTexture',
    ) &&
    hasMethods(
      backend.gpgpu,
      'uploadDenseMatrixToTexture',
      'uploadPixelDataToTexture',
      'deleteMatrixTexture',
      'createBufferFromTexture',
      'createAndWaitForFence',
      'downloadFloat32MatrixFromBuffer',
      'downloadMatrixDriver',
    )
  );
}

export const textureOf = ({ texture }: TextureData): WebGLTexture | undefined =>
  (texture && 'texture' in texture ? (texture.texture as WebGLTexture) : texture) ?? undefined;
