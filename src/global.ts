// The entry point of the script-tag build, which has the main API, `measure`, `tune` and `bridge`.

export * from './index.js';
export * from './measure.js';
export * from './bridge.js';
