export * from './index.js';
export * from './measure.js';
export * from './bridge.js';
