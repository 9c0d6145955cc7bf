// The two backends that compute on the CPU. Both are known by capability, since apps rename them.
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

/** The backend tells no version. But an export's name is its index, which each build lays out anew. */
export const buildOf = ({ wasm }: WasmBackend): string =>
  hash(`${Object.entries(wasm.asm ?? {}).map(([key, { name }]) => key + name)}`).split('-')[0];

/** A tensor's values where they lie, with no copy. The next kernel may move them. */
export const valuesOn = (backend: Backend, tensor: Tensor): Values =>
  isWasm(backend)
    ? backend.typedArrayFromHeap(tensor)
    : (backend.readSync(tensor.dataId) as Values);
