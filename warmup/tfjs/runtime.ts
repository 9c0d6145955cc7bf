// Reports how the WASM backend, or Node's `tensorflow` backend, is set up.
import type { PinnedBackend } from './pinned-backend.js';

/** How the WASM backend is running. */
export interface WasmInfo {
  simd: boolean;
  threads: number;
  /** Why there is only one thread. */
  reason?: 'no-cross-origin-isolation' | 'unsupported' | 'core-count' | 'set-too-late';
}

/** Facts about the backend that decide its speed and that TF.js does not show. */
export interface RuntimeInfo {
  /** On the WASM backend. */
  wasm?: WasmInfo;
  /** On the `tensorflow` backend in Node: `TF_ENABLE_ONEDNN_OPTS`, or null where it is not set. */
  oneDnn?: string | null;
}

interface WasmBackend {
  wasm?: { tfjs?: { getThreadsCount?(): number } };
}

export function runtimeInfo({ engine, name, instance }: PinnedBackend): RuntimeInfo {
  if (name === 'tensorflow') {
    return { oneDnn: globalThis.process?.env?.TF_ENABLE_ONEDNN_OPTS ?? null };
  }
  const module = (instance as WasmBackend).wasm?.tfjs;
  if (!module) return {};
  // Starting the backend has stored both flags.
  const { WASM_HAS_SIMD_SUPPORT: simd, WASM_HAS_MULTITHREAD_SUPPORT: threaded } = engine.ENV.flags;
  const threads = module.getThreadsCount?.() ?? 1;
  if (threads > 1) return { wasm: { simd: !!simd, threads } };

  // The WASM module fixes its thread count when it starts. It uses at most half the cores, so a
  // second thread takes four cores.
  const reason =
    globalThis.crossOriginIsolated === false
      ? 'no-cross-origin-isolation'
      : !threaded || !simd
        ? 'unsupported'
        : navigator.hardwareConcurrency < 4
          ? 'core-count'
          : 'set-too-late';
  return { wasm: { simd: !!simd, threads, reason } };
}
