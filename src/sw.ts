// The entry point for service workers, which build programs and serve cached files without TF.js.

export { prewarm, type WorkerOptions, type WorkerReport } from './sw/prewarm.js';
export { CACHE_NAMES } from '../cache/files.js';
export { serveCached } from '../cache/releases/serve.js';
export { WarmupError } from '../warmup/error.js';
