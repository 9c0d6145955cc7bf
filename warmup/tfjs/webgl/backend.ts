// Types for the internals of TF.js's WebGL backend that we rely on, and the tests that recognise such a backend.
import { hasMethods } from '../../util/values.js';
import type { Values } from '../../webgl/upload.js';
import type { Backend } from '../engine.js';

/** TF.js 3 stores a bare texture; later versions wrap it. */
type StoredTexture = WebGLTexture | { texture: WebGLTexture; texShape: number[] };

export interface TextureData {
  shape: number[];
  dtype: string;
  values?: Values | null;
  texture?: StoredTexture | null;
  /** `[rows, columns]` in values: a packed texture has half as many texels each way. */
  texShape?: number[] | null;
  isPacked?: boolean;
  usage?: number | null;
  slice?: { flatOffset: number } | null;
}

/** Two values of TF.js's `TextureUsage` enum. A texture with any other usage is a render target. */
export const USAGE_UPLOAD = 1;
export const USAGE_PIXELS = 2;

export interface TensorInfo {
  dataId: object;
  shape: number[];
  dtype: string;
}

export interface GpgpuProgram {
  variableNames: string[];
  outputShape: number[];
  userCode: string;
  enableShapeUniforms?: boolean;
  packedInputs?: boolean;
  packedOutput?: boolean;
  outPackingScheme?: number;
  outTexUsage?: number;
}

type RunArguments = [
  program: GpgpuProgram,
  inputs: TensorInfo[],
  dtype: string,
  custom?: Call['custom'],
  keepsPacked?: boolean,
  customTexShape?: number[],
];

/** One call of `runWebGLProgram`. */
export interface Call {
  program: GpgpuProgram;
  inputs: TensorInfo[];
  /** The output's dtype. */
  dtype: string;
  /** The values of the program's `customUniforms`, or before TF.js 3.8 a function that sets them. */
  custom?: number[][] | ((gpgpu: object) => void) | null;
  /** Whether a packed output stays packed even where `WEBGL_LAZILY_UNPACK` is off. */
  keepsPacked?: boolean;
  /** The shape in texels of an output that is read back, if the app chose that shape. */
  customTexShape?: number[];
}

export function callOf(...args: RunArguments): Call {
  const [program, inputs, dtype, custom, keepsPacked, customTexShape] = args;
  return { program, inputs, dtype, custom, keepsPacked, customTexShape };
}

export interface ShapeInfo {
  logicalShape: number[];
  texShape: number[] | null;
  isPacked: boolean;
}

export interface Binary {
  program: GpgpuProgram;
  source: string;
  webGLProgram: WebGLProgram;
  inShapeInfos: ShapeInfo[];
  outShapeInfo: ShapeInfo;
}

type CreateTexture = (rows: number, columns: number) => StoredTexture;

export interface Gpgpu {
  createPackedMatrixTexture: CreateTexture;
  createFloat16PackedMatrixTexture: CreateTexture;
  createFloat32MatrixTexture: CreateTexture;
  createFloat16MatrixTexture: CreateTexture;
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
  textureManager: { dispose(): void };
  numBytesInGPU: number;
  lastGlFlushTime: number;
  /** Set under `tf.time`. */
  activeTimers?: { name: string; query: unknown }[] | null;
  runWebGLProgram(...args: RunArguments): TensorInfo;
  packTensor(input: TensorInfo): TensorInfo;
  unpackTensor(input: TensorInfo): TensorInfo;
  packedReshape(input: TensorInfo, shape: number[]): TensorInfo;
  disposeIntermediateTensorInfo?(info: TensorInfo): void;
  disposeData(dataId: object): void;
  startTimer(): unknown;
  endTimer(started: unknown): unknown;
  getQueryTime(ended: unknown): unknown;
  getAndSaveBinary(key: string, getBinary: () => Binary): Binary;
  makeTensorInfo(shape: number[], dtype: string): TensorInfo;
  uploadToGPU(dataId: object): void;
  getTexture(dataId: object): WebGLTexture;
  acquireTexture(...args: unknown[]): StoredTexture;
  checkCompileCompletionAsync?(): Promise<unknown>;
  readToGPU?(...args: unknown[]): { tensorRef: TensorInfo; texture: WebGLTexture };
}

/** Detects a WebGL backend by its methods, since apps register WebGL backends under names of their own. */
export const isWebgl = (backend: Backend): backend is WebglBackend =>
  hasMethods((backend as WebglBackend).gpgpu?.gl, 'linkProgram');

/** Whether the backend has the internals that we hook or call. */
export function isRecognised(backend: WebglBackend): boolean {
  const hasAll = (target: unknown, names: string): boolean =>
    hasMethods(target, ...names.split(/\s+/));
  return (
    typeof backend.binaryCache === 'object' &&
    hasAll(backend.texData, 'get has delete') &&
    hasAll(backend.textureManager, 'dispose') &&
    hasAll(
      backend,
      `runWebGLProgram getAndSaveBinary makeTensorInfo disposeData
      uploadToGPU acquireTexture getTexture packTensor unpackTensor packedReshape
      startTimer endTimer getQueryTime`,
    ) &&
    hasAll(
      backend.gpgpu,
      `createPackedMatrixTexture createFloat16PackedMatrixTexture createFloat32MatrixTexture
      createFloat16MatrixTexture deleteMatrixTexture uploadDenseMatrixToTexture
      uploadPixelDataToTexture createBufferFromTexture createAndWaitForFence
      downloadFloat32MatrixFromBuffer downloadMatrixDriver beginQuery`,
    )
  );
}

export const textureOf = ({ texture }: Pick<TextureData, 'texture'>): WebGLTexture | undefined =>
  (texture && 'texture' in texture ? (texture.texture as WebGLTexture) : texture) ?? undefined;
