export { prewarm, type WorkerOptions, type WorkerReport } from './sw/prewarm.js';
export { serveCached } from '../cache/files.js';
export { WarmupError } from '../warmup/error.js';
