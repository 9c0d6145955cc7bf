// The main entry point: the public functions and their types.

export { warmup, type Model } from './warmup.js';
export { install } from './install.js';
export { restore } from './restore.js';
export { stats, type Stats } from './stats.js';
export { prewarm } from './prewarm.js';
export { clearCache } from './clear-cache.js';
export { exportManifest } from './export-manifest.js';
export { WarmupError, type ErrorCode, type Warning, type WarningCode } from '../warmup/error.js';
export type { InstallOptions, Miss, PrewarmOptions, WarmupOptions } from './options.js';
export type { Report } from './report.js';
export type { CacheStatus } from '../cache/record.js';
export type { ManifestUse } from '../cache/shipped.js';
export type { Timings } from '../warmup/session/stopwatch.js';
export type { Progress } from '../warmup/session/progress.js';
export type { Manifest, Op } from '../warmup/manifest.js';
