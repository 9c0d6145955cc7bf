import type { Engine } from '../tfjs/engine.js';
import type { PinnedBackend } from '../tfjs/pinned-backend.js';
import { backendNames, startBackend } from '../tfjs/registry.js';

/** It has nearly every kernel, and needs no download. */
const LAST_RESORT = 'cpu';

/** Starts the backend that is to answer, and the one for the kernels that it lacks, if there is one. */
export function startHelpers(engine: Engine, via: string): Promise<PinnedBackend[]> {
  const names = new Set([via, ...backendNames(engine).filter((name) => name === LAST_RESORT)]);
  return Promise.all([...names].map((name) => startBackend(engine, name)));
}
