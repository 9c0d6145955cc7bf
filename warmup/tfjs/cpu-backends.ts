// Recognises TF.js's WASM and plain CPU backends, and reads their data. Both are recognised by
// their methods, since an app may register them under other names.
import { hash } from '../util/hash.js';
import { hasMethods } from '../util/values.js';
import type { Backend, Tensor } from './engine.js';

export type Values = Float32Array | Int32Array | Uint8Array;

interface WasmBackend extends Backend {
  /** Emscripten's module. `asm` holds the binary's exports. */
  wasm: { asm?: Record<string, { name?: string }> };
  typedArrayFromHeap(tensor: Tensor): Values;
}

export const isWasm = (backend: Backend): backend is WasmBackend =>
  hasMethods(backend, 'typedArrayFromHeap');

export const isPlainCpu = (backend: Backend): boolean =>
  hasMethods(backend, 'makeOutput', 'bufferSync') && !('gpgpu' in backend || 'device' in backend);

/**
 * Fingerprints the WASM binary, since the backend reports no version. The `name` of an exported
 * WASM function is its index in the binary, and those indices differ from build to build.
 */
export const buildOf = ({ wasm }: WasmBackend): string =>
  hash(`${Object.entries(wasm.asm ?? {}).map(([key, { name }]) => key + name)}`).split('-')[0];

/**
 * Returns a tensor's values without copying them. The array is valid only until the next kernel
 * runs.
 */
export const valuesOn = (backend: Backend, tensor: Tensor): Values =>
  isWasm(backend)
    ? backend.typedArrayFromHeap(tensor)
    : (backend.readSync(tensor.dataId) as Values);
