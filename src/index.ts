export { warmup, type Model } from './warmup.js';
export { prewarm } from './prewarm.js';
export { clearCache, exportManifest } from './storage.js';
export { WarmupError, type ErrorCode, type Warning, type WarningCode } from '../warmup/error.js';
export type { Miss, PrewarmOptions, WarmupOptions } from './options.js';
export type { CacheStatus, Report, Timings } from './report.js';
export type { Progress } from '../warmup/progress.js';
export type { Manifest, Op } from '../cache/manifest.js';
