export { prewarm, type WorkerOptions, type WorkerReport } from './sw/prewarm.js';
export { CACHE_NAMES, serveCached } from '../cache/files.js';
export { WarmupError } from '../warmup/error.js';
