export { prewarm, type WorkerOptions, type WorkerReport } from './worker-prewarm.js';
export { serveCached } from '../cache/files.js';
export { WarmupError } from '../warmup/error.js';
